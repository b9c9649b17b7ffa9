"""The images: a base that has Node, and on top of it one for each set of folders, named by their content."""

import io
import logging
import os
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.credentials import StoreError
from docker.errors import DockerException, NotFound

from bnevals_core.isolation.backend import ETC
from bnevals_core.isolation.docker.archives import packed, packed_code
from bnevals_core.isolation.docker.client import FAILURES, container, reason, without_credentials
from bnevals_core.isolation.host import Program, find_node, with_libraries
from bnevals_core.isolation.sources import SOURCES, Code
from bnevals_core.isolation.toolchain import complaint
from bnevals_core.isolation.trees import Files, hash_file, is_special, walk
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.files import digest

log = logging.getLogger(__name__)

_FILES = "files"
_KEPT_IMAGES = 12
_HOST_IMAGES = "bn-evals-node"
# What unpacks a writable copy.
_HOST_TOOLS = ("sh", "tar")
Image = dict[str, Any]
"""What the engine says of an image."""


def official_base() -> str:
    """The image that the Dockerfile starts from."""
    return str(re.findall(r"^ARG BASE=(\S+)", (SOURCES / "Dockerfile").read_text("utf-8"), re.MULTILINE)[0])


def base_image(api: APIClient) -> Image:
    """The image that supplies Node. Raises `NoSandboxError`."""
    chosen = os.environ.get("BNEVALS_BASE_IMAGE")
    if chosen == "host":
        return _from_host(api, _linux_node())
    wanted = chosen or official_base()
    if image := find(api, wanted):
        return image
    node = None
    with suppress(NoSandboxError):
        node = None if chosen else _linux_node()
    # That this image exists is the record that a pull has failed before.
    if node and (image := find(api, _host_tag(node))):
        return image
    try:
        return pulled(api, wanted)
    except FAILURES as error:
        if node is None:
            raise NoSandboxError(
                f"the image {wanted} cannot be pulled ({reason(error)}). "
                "Pull or load it yourself, or set BNEVALS_BASE_IMAGE to an image with Node and npm."
            ) from error
        return _from_host(api, node)


def find(api: APIClient, name: str) -> Image | None:
    """The image, if the engine has it."""
    try:
        return _inspect(api, name)
    except NotFound:
        return None


def pulled(api: APIClient, name: str) -> Image:
    """The image, pulled if the engine lacks it."""
    if image := find(api, name):
        return image
    log.info("Pulling the image %s (first use only)...", name)
    try:
        events = api.pull(name, stream=True, decode=True)
    except DockerException as error:
        if not isinstance(error.__context__, StoreError):
            raise
        # The user's credential helper is broken, and a public image needs none.
        events = api.pull(name, stream=True, decode=True, auth_config={})
    for event in events:
        if "error" in event:
            raise DockerException(event["error"])
    return _inspect(api, name)


def _inspect(api: APIClient, name: str) -> Image:
    image: Image = api.inspect_image(name)  # type: ignore[no-untyped-call]
    return image


def _linux_node() -> Program:
    if sys.platform != "linux":
        raise NoSandboxError("only on Linux can the image be made from the host's Node.")
    return find_node()


def _host_tag(node: Program) -> str:
    return f"{_HOST_IMAGES}:{node.version}-{digest([sorted(node.files), _HOST_TOOLS])[:12]}"


def _from_host(api: APIClient, node: Program) -> Image:
    tag = _host_tag(node)
    if image := find(api, tag):
        return image
    log.info("Making an image from this machine's Node (first use only)...")
    users = {f"/etc/{name}": str(ETC / name) for name in ("passwd", "group")}
    return imported(api, tag, with_libraries(*_HOST_TOOLS) | node.files | users)


def is_from_host(image: Image) -> bool:
    """Whether it was made from this machine's Node."""
    # Podman puts a registry's name before each tag.
    return any(tag.rpartition("/")[2].startswith(f"{_HOST_IMAGES}:") for tag in image.get("RepoTags") or ())


def imported(api: APIClient, name: str, files: Files, changes: list[str] | None = None) -> Image:
    """A new image that holds only `files`."""
    with packed(files) as archive:
        repository, tag = name.split(":")
        api.import_image_from_data(archive, repository, tag, changes)
    return _inspect(api, name)


def built(api: APIClient, name: str, context: Code, arguments: dict[str, str]) -> Image:
    """A new image from the Dockerfile in `context`. The build has the network of the engine's machine."""
    # Our builds start from an image that the engine has. The SDK would still run every credential helper of the user's,
    # and fail with the first that is broken.
    with without_credentials(api) as builder:
        events = builder.build(
            fileobj=io.BytesIO(packed_code(context, "")),
            custom_context=True,
            tag=name,
            buildargs=arguments,
            network_mode="host",
            forcerm=True,
            decode=True,
        )
        said = ""
        for event in events:
            said += event.get("stream", "")
            if "error" in event:
                raise complaint(f"{event['error']}\n{said[-1500:]}".encode())
    return _inspect(api, name)


def baked_name(base: str, folders: Mapping[str, Path]) -> str:
    """The name of the image that holds `folders` as they are now, on top of the image `base`."""
    content = {place: _content(entry) for place, entry in _entries(folders).items()}
    return f"bn-evals-files:{digest([base, sorted(folders), content])[:32]}"


def bake(api: APIClient, base: str, folders: Mapping[str, Path], name: str) -> None:
    """Copy `folders` into an image. A bind mount would name a path on the engine's machine, which may not be ours."""
    labels = {"bn-evals.image": _FILES, "bn-evals.made": str(time.time_ns())}
    files = {at: str(folder.resolve()) for at, folder in folders.items()}
    files.update({place: entry.path for place, entry in _entries(folders).items()})
    with container(api, base, entrypoint=["never-run"], network_disabled=True) as mould, packed(files) as archive:
        api.put_archive(mould, "/", archive)
        repository, tag = name.split(":")
        api.commit(mould, repository, tag, conf={"Labels": labels})
    prune(api, _FILES, _KEPT_IMAGES)


def prune(api: APIClient, kind: str, keep: int) -> None:
    """Remove all but the newest of our images of one kind. The engine refuses for those in use."""
    images = api.images(filters={"label": f"bn-evals.image={kind}"})
    # The engine's own dates are in whole seconds.
    images.sort(key=lambda image: (image["Created"], image["Labels"].get("bn-evals.made", "")), reverse=True)
    for image in images[keep:]:
        with suppress(*FAILURES):
            api.remove_image(image["Id"])


def _entries(folders: Mapping[str, Path]) -> dict[str, os.DirEntry[str]]:
    found = (pair for at, folder in sorted(folders.items()) for pair in walk(folder, at))
    return {place: entry for place, entry in found if not is_special(entry)}


def _content(entry: os.DirEntry[str]) -> object:
    if entry.is_symlink():
        return str(Path(entry.path).readlink())
    if entry.is_dir():
        return None
    status = entry.stat()
    return _hash_once(entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns), status.st_mode & 0o100


@lru_cache(maxsize=2**16)
def _hash_once(path: str, *_unchanged: int) -> str:
    return hash_file(path)
