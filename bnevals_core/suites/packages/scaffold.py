"""Makes the folder of a new package."""

from importlib.resources import files
from pathlib import Path

from bnevals_core.suites.errors import Code, refusing
from bnevals_core.suites.packages.files import write_files
from bnevals_core.suites.packages.manifest import DEFAULT_ENTRY, MANIFEST, Manifest
from bnevals_core.support import jsontext


def scaffold(folder: Path, publisher: str | None) -> None:
    """A server with one tool, named after its folder. It has no suite: one that came for free would prove nothing."""
    name = folder.resolve().name
    manifest = {
        "id": f"{publisher}/{name}" if publisher else name,
        "name": name,
        "version": "0.1.0",
        "entry": DEFAULT_ENTRY,
        "permissions": {"network": []},
        **({"publisher": {"id": publisher}} if publisher is not None else {}),
    }
    with refusing(Code.PACKAGE_INVALID, folder):
        Manifest.model_validate(manifest)
        if folder.exists() and any(folder.iterdir()):
            raise ValueError("already exists and is not empty")
        server = files(__package__).joinpath("echo-server.js.txt").read_bytes()
        write_files({MANIFEST: jsontext.encode(manifest, indent=2) + b"\n", DEFAULT_ENTRY: server}, folder)
