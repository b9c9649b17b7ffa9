"""Copies of the bundled engine, laid out and served as the official packages are."""

import io
import json
import shutil
import tarfile
from contextlib import contextmanager
from urllib.parse import unquote

from bnevals_core.isolation.sources import SOURCES
from bnevals_core.testing.loopback import Loopback, Raw


def copy_engine(folder, version="7.0.0"):
    """Put the four packages in `folder`. If their install scripts run, they make the file that EVIDENCE names."""
    shutil.copytree(SOURCES / "engine", folder)
    for manifest in folder.glob("*/package.json"):
        amend(manifest, version=version, scripts=dict.fromkeys(["preinstall", "postinstall"], 'touch "$EVIDENCE"'))
    return folder


def amend(manifest, **fields):
    manifest.write_text(json.dumps({**json.loads(manifest.read_bytes()), **fields}), "utf-8")


def append(file, code):
    file.write_text(f"{file.read_text('utf-8')}\n{code}\n", "utf-8")


def stamp(packages, expression="'stamped'", imports=""):
    """Make the server end its output with the value of `expression`, so that a test sees whose code ran."""
    (packages / "server/index.js").rename(packages / "server/plain.js")
    (packages / "server/index.js").write_text(
        f"""{imports}
        import {{ render as plain }} from './plain.js';
        export * from './plain.js';
        export const render = (...given) => plain(...given) + {expression};""",
        "utf-8",
    )


@contextmanager
def serving(files):
    """A loopback server of `files`, by path. Yields its host and port, and the list of paths asked for."""
    asked = []

    def respond(request):
        asked.append(path := unquote(request.path))
        return Raw(200, files[path]) if path in files else Raw(404, {})

    with Loopback(respond) as server:
        yield server.root.removeprefix("http://"), asked


@contextmanager
def npm_registry(packages):
    """A registry of the packages in a folder. Yields its URL and the list of paths asked for."""
    files = {}
    with serving(files) as (address, asked):
        for path in packages.glob("*/package.json"):
            manifest = json.loads(path.read_bytes())
            name, version = manifest["name"], manifest["version"]
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w:gz") as archive:
                archive.add(path.parent, "package")
            files[f"/{name}.tgz"] = packed.getvalue()
            release = {**manifest, "dist": {"tarball": f"http://{address}/{name}.tgz"}}
            about = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release}}
            files[f"/{name}"] = json.dumps(about).encode("ascii")
        yield f"http://{address}/", asked
