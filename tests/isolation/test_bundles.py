"""Bundles that are damaged, wrong, or built on a library that we do not know."""

import json

import pytest

from bnevals_core import EngineError, SandboxError, Scorer
from bnevals_core.isolation import bundles
from support.engines import copy_engine

CASE = {"context": {"n": 2}, "assertions": [{"type": "renders_contains", "value": "2"}]}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """An engine of its own, whose bundles no other test uses."""
    return copy_engine(tmp_path_factory.mktemp("bundles") / "packages", version="7.0.1")


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "render.js").write_bytes(b""),
        lambda folder: (folder / "main.cjs").unlink(),
        lambda folder: (folder.parent / "checksums.json").write_bytes(b""),
    ],
    ids=["emptied", "removed", "checksums"],
)
def test_a_damaged_bundle_is_built_again(engine, damage):
    with Scorer(engine=engine) as scorer:
        folder = scorer._sandbox.bundles.folder
    damage(folder)
    with Scorer(engine=engine) as scorer:
        assert scorer.score("<p>{{ n }}</p>", CASE).passed


def test_a_sandbox_that_gets_the_known_template_wrong_gives_no_verdict(tmp_path):
    packages = copy_engine(tmp_path / "packages")
    server = packages / "server/index.js"
    server.write_text("export const render = () => '';", "utf-8")
    with Scorer(engine=packages) as scorer, pytest.raises(SandboxError, match=r'should hold <button>1.*but is ""'):
        scorer.score("<p>{{ n }}</p>", CASE)


def test_pinning_an_html_parser_that_we_do_not_know_stops_the_build(monkeypatch):
    manifests = bundles.read_manifests()
    package = json.loads(manifests["package.json"])
    package["dependencies"]["node-html-parser"] = "99.0.0"
    monkeypatch.setattr(bundles, "read_manifests", lambda: manifests | {"package.json": json.dumps(package).encode()})
    with pytest.raises(EngineError, match=r"does not know node-html-parser 99\.0\.0"):
        Scorer(engine="bundled")


def test_the_worker_that_scores_has_no_probes(scorer):
    with pytest.raises(SandboxError, match='no job is called "probe-render"'):
        scorer.ask({"op": "probe-render", "template": ""}).result()
