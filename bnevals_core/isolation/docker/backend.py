"""The Docker back end: what a container is allowed to see and to use."""

import threading
from contextlib import ExitStack, suppress
from itertools import accumulate, pairwise
from typing import Any

from docker.errors import NotFound
from docker.types import LogConfig, Ulimit

from bnevals_core.isolation.backend import (
    FIXED_ENVIRONMENT,
    HOSTNAME,
    NOBODY,
    SCRATCH_LIMIT,
    SEARCH_PATH,
    Confined,
    Launch,
)
from bnevals_core.isolation.copies import ARCHIVES, Copies, packed_copies
from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.attached import Attached
from bnevals_core.isolation.docker.browser import BrowserImage, browser_image
from bnevals_core.isolation.docker.client import FAILURES, connect, create, reason, remove
from bnevals_core.model.sandboxes import SandboxName
from bnevals_core.support.errors import NoSandboxError, SandboxError


class Docker:
    """Confines in containers. Raises `NoSandboxError` if there is no engine, or no image with Node."""

    name: SandboxName = "docker"

    def __init__(self) -> None:
        self.api, about = connect()
        self.version: str = about["Version"]
        self._is_podman = any("podman" in part["Name"].lower() for part in about.get("Components") or [])
        self._baking = threading.Lock()
        self._browser_image: BrowserImage | None = None
        try:
            self.base = images.base_image(self.api)
        except FAILURES as error:
            raise NoSandboxError(f"the engine cannot supply an image with Node ({reason(error)}).") from error

    def start(self, launch: Launch) -> Confined:
        """Start a process. Safe to call from several threads. Raises `SandboxError`."""
        try:
            with ExitStack() as undo, packed_copies(launch, owns_mounts=not self._is_podman) as copies:
                name = self._create(launch, copies)
                undo.callback(remove, self.api, name)
                attached = Attached(self.api, name)
                undo.callback(attached.kill)
                self.api.start(name)
                undo.pop_all()
        except FAILURES as error:
            raise SandboxError(f"Docker could not start a container: {reason(error)}") from error
        return attached

    def browser(self) -> str:
        """The version of Chromium in the browser's image, which is made if need be. Raises `NoSandboxError`."""
        return self._browser().version

    def _browser(self) -> BrowserImage:
        with self._baking:
            self._browser_image = self._browser_image or browser_image(self.api, self.base)
            return self._browser_image

    def _create(self, launch: Launch, copies: Copies) -> str:
        base = self._browser().image if launch.browser else self.base
        base = images.pulled(self.api, launch.image) if launch.image else base
        settings = self._settings(launch, copies, base)
        # The copies change with each edit of a project, so they get a layer of their own, above its libraries.
        layers = list(filter(None, [launch.folders, {ARCHIVES: copies.archives} if copies.archives else None]))
        names = list(accumulate(layers, images.baked_name, initial=base["Id"]))
        with suppress(NotFound):
            return create(self.api, names[-1], **settings)
        with self._baking:
            for (below, name), folders in zip(pairwise(names), layers, strict=True):
                if not images.find(self.api, name):
                    images.bake(self.api, below, folders, name)
            return create(self.api, names[-1], **settings)

    def _settings(self, launch: Launch, copies: Copies, base: images.Image) -> dict[str, Any]:
        config = base.get("Config") or {}
        inherited = dict(setting.partition("=")[::2] for setting in config.get("Env") or [])
        # None unsets. An image of the user's choice keeps its own variables, which its programs may need.
        unset = dict.fromkeys(["HOSTNAME", *([] if launch.image else inherited)])
        path = {"PATH": inherited.get("PATH", SEARCH_PATH)}
        # The engine would give each volume that an image declares a writable folder on its disk.
        tmpfs = dict.fromkeys(config.get("Volumes") or [], "ro")
        writable = launch.scratch_sizes | copies.sizes
        # Podman refuses an owner for a tmpfs. Docker may replace a mode by that of the image's folder.
        access = "mode=1777" if self._is_podman else f"uid={NOBODY},gid={NOBODY}"
        tmpfs |= {at: f"rw,exec,nosuid,nodev,{access},size={size}" for at, size in writable.items()}
        # The files of a copy are in memory, and must not leave the program less than it has under bubblewrap.
        memory = launch.memory_limit + sum(size - SCRATCH_LIMIT for size in copies.sizes.values())
        if launch.browser:
            path["BNEVALS_CHROMIUM"] = self._browser().program
        return {
            "entrypoint": copies.command,
            "working_dir": "/" if copies.archives else launch.workdir,
            "environment": {**unset, **path, **FIXED_ENVIRONMENT, **launch.environment},
            "user": f"{NOBODY}:{NOBODY}",
            "hostname": HOSTNAME,
            "stdin_open": True,
            # A writable folder hides what the image has there. A volume gets a copy, which only root can change.
            "volumes": [at for at in launch.folders if at.startswith(tuple(f"{folder}/" for folder in writable))],
            "healthcheck": {"test": ["NONE"]},
            # Beside network_mode, this spares the engine setting up a network that has nothing in it, and /etc/hosts.
            "network_disabled": not launch.scratch,
            "host_config": self.api.create_host_config(
                network_mode="none",
                extra_hosts={HOSTNAME: "127.0.0.1"},
                ipc_mode="none",  # No /dev/shm but our own.
                read_only=True,
                tmpfs=tmpfs,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=launch.process_limit,
                ulimits=[Ulimit(name=name, soft=0, hard=0) for name in ("core", "msgqueue")],
                log_config=LogConfig(type="none"),
                auto_remove=True,
            ),
        }
