"""The image with Chromium: the base with Debian's package, or with the host's files where the base is the host's."""

import logging
from dataclasses import dataclass

from docker import APIClient

from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.client import FAILURES, container, reason
from bnevals_core.isolation.host import chromium_inside, chromium_version, find_chromium, find_node
from bnevals_core.isolation.sources import SOURCES
from bnevals_core.isolation.toolchain import ToolError
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.files import digest

log = logging.getLogger(__name__)

_DEBIAN_CHROMIUM = "/usr/lib/chromium/chromium-headless-shell"
_KEPT_IMAGES = 2
_BUILD_FAILURES: tuple[type[Exception], ...] = (ToolError, *FAILURES)


@dataclass(frozen=True)
class BrowserImage:
    """An image with Node and Chromium."""

    image: images.Image
    program: str
    version: str


def browser_image(api: APIClient, base: images.Image) -> BrowserImage:
    """The image, made on first need. Raises `NoSandboxError`."""
    try:
        return _from_host(api) if images.is_from_host(base) else _from_debian(api, base)
    except _BUILD_FAILURES as error:
        raise NoSandboxError(
            f"Docker could not make an image with Chromium ({reason(error)}). "
            "The base image must be Debian's and reach its packages. "
            "Or install Chromium here, and use --sandbox bubblewrap."
        ) from error


def _from_host(api: APIClient) -> BrowserImage:
    node, chromium = find_node(), find_chromium()
    files = chromium.files | node.files
    name = f"bn-evals-browser:{digest([node.version, chromium.version, sorted(files)])[:32]}"
    if not (image := images.find(api, name)):
        log.info("Making an image with this machine's Chromium (first use only)...")
        image = images.imported(api, name, files, ["LABEL bn-evals.image=browser"])
        images.prune(api, "browser", _KEPT_IMAGES)
    return BrowserImage(image, chromium_inside(chromium), chromium.version)


def _from_debian(api: APIClient, base: images.Image) -> BrowserImage:
    recipe = (SOURCES / "Dockerfile.browser").read_bytes()
    name = f"bn-evals-browser:{digest([base['Id'], recipe.decode()])[:32]}"
    if not (image := images.find(api, name)):
        log.info("Adding Debian's Chromium to the image (first use only)...")
        image = images.built(api, name, {"Dockerfile": recipe}, {"BASE": base["Id"]})
        images.prune(api, "browser", _KEPT_IMAGES)
    return BrowserImage(image, _DEBIAN_CHROMIUM, _version(api, image["Id"]))


def _version(api: APIClient, image: str) -> str:
    with container(api, image, entrypoint=[_DEBIAN_CHROMIUM, "--version"], network_disabled=True) as name:
        output = api.attach(name, stream=True)
        api.start(name)
        return chromium_version(b"".join(output).decode("utf-8", "replace"))
