"""Reaches the Docker engine, and makes containers there that cannot outlive us."""

import json
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker import APIClient
from docker.constants import DEFAULT_DOCKER_API_VERSION
from docker.errors import APIError, DockerException, NotFound

from bnevals_core.isolation.reaper import reaper
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.text import excerpt

FAILURES: tuple[type[Exception], ...] = (DockerException, OSError)
"""What a call to the engine can raise."""
if sys.platform == "win32":
    import pywintypes

    FAILURES += (pywintypes.error,)
_NO_ENGINE: tuple[type[Exception], ...] = (*FAILURES, KeyError, ValueError)
PID_LABEL = "bn-evals.pid"

_ANSWER_SECONDS = 10
_WORK_SECONDS = 300
_REMOVAL_SECONDS = 10
_CONFLICT = 409


def connect() -> tuple[APIClient, dict[str, Any]]:
    """A client of the engine that the environment names, and what it says of itself. Raises `NoSandboxError`."""
    try:
        with _client(DEFAULT_DOCKER_API_VERSION, _ANSWER_SECONDS) as probe:
            about = probe.version(api_version=False)
        if about["Os"] != "linux":
            raise NoSandboxError(f"the engine runs {about['Os']} containers. Switch it to Linux containers.")
        return _client(about["ApiVersion"], _WORK_SECONDS), about
    except _NO_ENGINE as error:
        raise NoSandboxError(
            f"no engine answers ({reason(error)}). Install or start Docker (https://docs.docker.com/get-docker/), "
            "and check DOCKER_HOST and that you may use its socket."
        ) from error


def _client(version: str, timeout: int) -> APIClient:
    api = docker.from_env(version=version, timeout=timeout).api
    api.trust_env = False  # A web proxy cannot carry a container's streams.
    return api


@contextmanager
def without_credentials(api: APIClient) -> Iterator[APIClient]:
    """Another client of the same engine, which runs none of the user's credential helpers."""
    with _client(api.api_version, _WORK_SECONDS) as other, tempfile.TemporaryDirectory() as folder:
        # The SDK takes a file with no entry for no file, and reads the user's again.
        config = Path(folder, "config.json")
        config.write_text(json.dumps({"auths": {"none.invalid": {}}}), "ascii")
        other.reload_config(str(config))
        yield other


def reason(error: BaseException) -> str:
    """The cause, without the layers that the SDK wraps it in."""
    if isinstance(error, APIError) and error.explanation:
        return excerpt(str(error.explanation))
    # Only the system's own error is worth more than the words around it, which may be advice.
    causes = [error]
    while causes[-1].__context__:
        causes.append(causes[-1].__context__)
    return excerpt(str(next((cause for cause in reversed(causes) if isinstance(cause, OSError)), error)))


def create(api: APIClient, image: str, **settings: Any) -> str:
    """Create a container and return its name. `remove` it when done; if we die first, the reaper does."""
    name = f"bn-evals-{secrets.token_hex(8)}"
    labels = {PID_LABEL: str(os.getpid())}
    reaper.tell("coming", "container", name)
    try:
        # The user's proxy settings can hold passwords, and the SDK would copy them into the environment.
        made = api.create_container(image, name=name, labels=labels, **{"use_config_proxy": False, **settings})
    except APIError:
        reaper.tell("gone", "container", name)
        raise
    reaper.tell("here", "container", name)
    if made.get("Warnings"):
        _require_limits(api, name, settings.get("host_config", {}), made["Warnings"])
    return name


def _require_limits(api: APIClient, name: str, asked: dict[str, Any], warnings: list[str]) -> None:
    """An engine without the right cgroups drops a limit, warns, and goes on."""
    granted = api.inspect_container(name)["HostConfig"]
    if any(asked.get(limit) and granted.get(limit) != asked[limit] for limit in ("Memory", "PidsLimit")):
        remove(api, name)
        raise NoSandboxError(
            f"This Docker engine cannot limit memory or processes ({excerpt(' '.join(warnings))}). "
            "Enable its memory and pids cgroups, or use --sandbox bubblewrap."
        )


def remove(api: APIClient, name: str) -> None:
    """End and remove a container. One that resists is left to the reaper."""
    deadline = time.monotonic() + _REMOVAL_SECONDS
    with suppress(*FAILURES):
        while time.monotonic() < deadline:
            try:
                with suppress(NotFound):
                    api.remove_container(name, v=True, force=True)
            except APIError as error:
                if error.status_code != _CONFLICT:
                    raise
                time.sleep(0.01)  # It ended by itself, and the engine is removing it.
            else:
                reaper.tell("gone", "container", name)
                return


@contextmanager
def container(api: APIClient, image: str, **settings: Any) -> Iterator[str]:
    """A container that lasts as long as the block."""
    name = create(api, image, **settings)
    try:
        yield name
    finally:
        remove(api, name)
