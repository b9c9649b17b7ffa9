"""The Docker back end: what a container is allowed to see and to use."""

import threading
from contextlib import ExitStack, suppress
from typing import Any

from docker.errors import NotFound
from docker.types import LogConfig, Ulimit

from bnevals_core.isolation.backend import (
    FIXED_ENVIRONMENT,
    HOSTNAME,
    MEMORY_LIMIT,
    NOBODY,
    PROCESS_LIMIT,
    SCRATCH_LIMIT,
    SEARCH_PATH,
    Confined,
    Launch,
)
from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.attached import Attached
from bnevals_core.isolation.docker.client import FAILURES, connect, create, reason, remove
from bnevals_core.model.sandboxes import SandboxName
from bnevals_core.support.errors import NoSandboxError, SandboxError


class Docker:
    """Confines in containers. Raises `NoSandboxError` if there is no engine, or no image with Node."""

    name: SandboxName = "docker"

    def __init__(self) -> None:
        self.api, self.version = connect()
        self._baking = threading.Lock()
        try:
            self.base = images.base_image(self.api)
        except FAILURES as error:
            raise NoSandboxError(f"the engine cannot supply an image with Node ({reason(error)}).") from error

    def start(self, launch: Launch) -> Confined:
        """Start a process. Safe to call from several threads. Raises `SandboxError`."""
        try:
            with ExitStack() as undo:
                name = self._create(launch)
                undo.callback(remove, self.api, name)
                attached = Attached(self.api, name)
                undo.callback(attached.kill)
                self.api.start(name)
                undo.pop_all()
        except FAILURES as error:
            raise SandboxError(f"Docker could not start a container: {reason(error)}") from error
        return attached

    def _create(self, launch: Launch) -> str:
        base = images.pulled(self.api, launch.image) if launch.image else self.base
        settings = self._settings(launch, base)
        if not launch.folders:
            return create(self.api, base["Id"], **settings)
        image = images.baked_name(base, launch.folders)
        with suppress(NotFound):
            return create(self.api, image, **settings)
        with self._baking:
            if not images.find(self.api, image):
                images.bake(self.api, base, launch.folders, image)
            return create(self.api, image, **settings)

    def _settings(self, launch: Launch, base: images.Image) -> dict[str, Any]:
        config = base.get("Config") or {}
        inherited = dict(setting.partition("=")[::2] for setting in config.get("Env") or [])
        # None unsets. An image of the user's choice keeps its own variables, which its programs may need.
        unset = dict.fromkeys(["HOSTNAME", *([] if launch.image else inherited)])
        path = {"PATH": inherited.get("PATH", SEARCH_PATH)}
        # The engine would give each volume that an image declares a writable folder on its disk.
        tmpfs = dict.fromkeys(config.get("Volumes") or [], "ro")
        if launch.scratch:
            tmpfs["/tmp"] = f"rw,exec,nosuid,nodev,uid={NOBODY},size={SCRATCH_LIMIT}"
        return {
            "entrypoint": list(launch.command),
            "working_dir": launch.workdir,
            "environment": {**unset, **path, **FIXED_ENVIRONMENT, **launch.environment},
            "user": f"{NOBODY}:{NOBODY}",
            "hostname": HOSTNAME,
            "stdin_open": True,
            # Scratch would hide what the image has under /tmp. A volume gets a copy, which only root can change.
            "volumes": [at for at in launch.folders if launch.scratch and at.startswith("/tmp/")],
            "healthcheck": {"test": ["NONE"]},
            # Beside network_mode, this spares the engine setting up a network that has nothing in it.
            "network_disabled": True,
            "host_config": self.api.create_host_config(
                network_mode="none",
                ipc_mode="none",  # No /dev/shm to write to.
                read_only=True,
                tmpfs=tmpfs,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=MEMORY_LIMIT,
                memswap_limit=MEMORY_LIMIT,
                pids_limit=PROCESS_LIMIT,
                ulimits=[Ulimit(name=name, soft=0, hard=0) for name in ("core", "msgqueue")],
                log_config=LogConfig(type="none"),
                auto_remove=True,
            ),
        }
