"""One workbench for all the tests, each of which starts with an empty corpus."""

import httpx
import pytest

from support.workbench import serving


class Bench:
    def __init__(self, folder, address):
        self.folder, self.address = folder, address

    def post(self, call, **arguments):
        return httpx.post(self.address + call, json=arguments, timeout=120, trust_env=False)

    def call(self, call, **arguments):
        reply = self.post(call, **arguments)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def add(self, name, text, answer=""):
        """Save a case as another editor would, and give its file."""
        file = self.folder / "prompts" / name
        (self.folder / "fixtures" / f"{file.stem}.html").write_text(answer)
        file.write_text(text)
        return file


@pytest.fixture(scope="session")
def _served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    with serving(folder, "--engine", "bundled") as address:
        yield Bench(folder, address)


@pytest.fixture
def bench(_served):
    yield _served
    for file in [*_served.folder.glob("prompts/*"), *_served.folder.glob("fixtures/*")]:
        file.unlink()
