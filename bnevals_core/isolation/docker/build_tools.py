"""Runs npm and esbuild in containers, for a host that has no Node."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from docker.types import LogConfig

from bnevals_core.isolation.backend import Backend
from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.archives import packed_code, unpack
from bnevals_core.isolation.docker.backend import Docker
from bnevals_core.isolation.docker.client import FAILURES, container, reason
from bnevals_core.isolation.sources import SOURCES, Code, hash_code, read_manifests
from bnevals_core.isolation.toolchain import Toolchain, complaint
from bnevals_core.support.errors import SandboxError
from bnevals_core.support.files import digest

_STAGE = "/tools/stage"
_KEPT_IMAGES = 2


class ContainerToolchain(Toolchain):
    """Only npm gets a network: the engine's machine's own, so that it reaches what npm there would."""

    def __init__(self, backend: Backend) -> None:
        assert isinstance(backend, Docker)
        self._api, self._base = backend.api, backend.base["Id"]

    def _npm(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        self._run(lambda: self._base, ["npm", *arguments], code, "node_modules", folder)

    def _build(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        self._run(self._tools, ["node", *arguments], code, "out", folder)

    def _run(self, image: Callable[[], str], command: list[str], code: Code, product: str, folder: Path) -> None:
        online = command[0] == "npm"
        try:
            with container(
                self._api,
                image(),
                entrypoint=command,
                working_dir=_STAGE,
                user="0",
                environment=_registry() if online else {},
                use_config_proxy=online,
                host_config=self._api.create_host_config(
                    network_mode="host" if online else "none",
                    cap_drop=["ALL"],
                    security_opt=["no-new-privileges"],
                    log_config=LogConfig(type="none"),
                ),
            ) as name:
                self._api.put_archive(name, "/", packed_code(code, _STAGE))
                output = self._api.attach(name, stream=True)
                self._api.start(name)
                said = b"".join(output)
                if self._api.wait(name)["StatusCode"]:
                    raise complaint(said)
                unpack(self._api.get_archive(name, f"{_STAGE}/{product}")[0], folder)
        except FAILURES as error:
            raise SandboxError(f"Docker could not run {command[0]}: {reason(error)}") from error

    def _tools(self) -> str:
        context = {**read_manifests(), "Dockerfile": (SOURCES / "Dockerfile").read_bytes()}
        name = f"bn-evals-tools:{digest([self._base, hash_code(context)])[:32]}"
        if images.find(self._api, name):
            return name
        # An image's history shows its arguments, so an address with a password is left out.
        arguments = {key: value for key, value in _registry().items() if "@" not in value}
        images.built(self._api, name, context, {"BASE": self._base, **arguments})
        images.prune(self._api, "tools", _KEPT_IMAGES)
        return name


def _registry() -> dict[str, str]:
    return {name.lower(): value for name, value in os.environ.items() if name.lower() == "npm_config_registry"}
