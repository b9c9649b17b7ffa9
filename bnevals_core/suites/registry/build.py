"""Scores a folder of packages and publishes them as a signed static index."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import semver

from bnevals_core.suites import canonical
from bnevals_core.suites.caller import Limits
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import MANIFEST, pack, sha256
from bnevals_core.suites.packages.package import Package, Settings
from bnevals_core.suites.registry.index import INDEX, MAX_INDEX_BYTES, Quality, read_index, release_folder
from bnevals_core.suites.runner import Target
from bnevals_core.suites.servers import Entry, calling, sandbox_for
from bnevals_core.suites.suite_file import suite_names
from bnevals_core.support import jsontext
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import write_atomically
from bnevals_core.support.signing import SigningKey

_SEARCH_DEPTH = 3


@dataclass(frozen=True)
class Outcome:
    """What became of one package: its name and score, or why it was left out."""

    path: Path
    name: str = ""
    score: int | None = None
    error: EvalError | None = None


class Builder:
    """The index lists exactly the packages that were added, so leaving one out takes it down."""

    def __init__(self, out: Path, key: SigningKey, sandbox: str | None, sequence: int | None = None) -> None:
        self._out, self._key, self._sandbox = out, key, sandbox
        self._earlier = read_index(str(out), key.public)[0] if (out / INDEX).exists() else None
        next_in_line = self._earlier.sequence + 1 if self._earlier else 1
        self.sequence = sequence or next_in_line
        if self.sequence < next_in_line:
            raise EvalError(Code.ROLLBACK, f"{out / INDEX} is already number {next_in_line - 1}.")
        self._now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self._extensions: dict[str, dict[str, Any]] = {}
        self._files: dict[str, bytes] = {}

    def build(self, packages: Path, tell: Callable[[Outcome], None]) -> list[Outcome]:
        """Score each package, then write the registry. Nothing is written if no package is sound."""
        sandbox_for(self._sandbox)
        outcomes = []
        for path in _find_packages(packages, self._out.resolve(), _SEARCH_DEPTH):
            try:
                outcomes.append(self._add(path))
            except EvalError as error:
                outcomes.append(Outcome(path, error=error))
            tell(outcomes[-1])
        if not self._extensions:
            raise RefusedError(f"{packages} holds no package that can be published, so nothing was written.")
        self._write()
        return outcomes

    def _add(self, path: Path) -> Outcome:
        package = Package.load(path)
        package.verify()
        package.check_entry()
        manifest = package.manifest
        with refusing(Code.PACKAGE_INVALID, manifest.id):
            if manifest.publisher is None:
                raise ValueError("a registry lists only signed packages; see `bn-evals extension sign`")
            folder = release_folder(manifest.id, manifest.version)
            listing = self._extensions.get(manifest.id, {"publisher": manifest.publisher.model_dump(), "versions": {}})
            if manifest.version in listing["versions"]:
                raise ValueError(f"version {manifest.version} is in the folder twice")
            if listing["publisher"] != manifest.publisher.model_dump():
                raise ValueError("another version of it has another publisher or key")
            packed = pack(package.files)
        release = self._describe(package, folder, packed) | self._measure(package)
        listing["versions"][manifest.version] = release
        self._extensions[manifest.id] = listing
        self._files |= {release["manifest"]: package.files[MANIFEST], release["package"]: packed}
        return Outcome(path, f"{manifest.id} {manifest.version}", release.get("quality", {}).get("score"))

    def _describe(self, package: Package, folder: str, packed: bytes) -> dict[str, Any]:
        manifest, name = package.manifest, package.written.get("name")
        earlier = self._earlier.release(manifest.id, manifest.version) if self._earlier else None
        is_beta = package.written.get("updateChannel") == "beta" or semver.Version.parse(manifest.version).prerelease
        return {
            "channel": "beta" if is_beta else "stable",
            "name": name if isinstance(name, str) and name else manifest.id,
            "manifest": f"{folder}/manifest.json",
            "manifestSha256": sha256(package.files[MANIFEST]),
            "package": f"{folder}/package.tgz",
            "packageSha256": sha256(packed),
            "packageSizeBytes": len(packed),
            "entryHash": sha256(package.files[manifest.entry_path]),
            "publishedAt": earlier.published_at if earlier and earlier.package_sha256 == sha256(packed) else self._now,
        }

    def _measure(self, package: Package) -> dict[str, Any]:
        """A package without suites gets no score, but must at least list its tools."""
        if not suite_names(package.files):
            wait_for(self._start(package))
            return {}
        report = Target.of_package(package).score(self._sandbox, Limits())
        fits_nimbus = not report.beyond_nimbus and package.settings() in (None, Settings())
        quality = report.quality() | {"scorer": 1 if fits_nimbus else 2}
        with refusing(Code.QUALITY_INVALID, package.manifest.id):
            Quality.model_validate(quality)
        return {"quality": quality}

    async def _start(self, package: Package) -> None:
        async with calling(Entry(package), self._sandbox, Limits()) as caller:
            await caller.begin_run()

    def _write(self) -> None:
        header = {"format": 1, "rootKey": self._key.public, "sequence": self.sequence, "generatedAt": self._now}
        index = jsontext.encode(canonical.signed({**header, "extensions": self._extensions}, self._key), indent=2)
        if len(index) >= MAX_INDEX_BYTES:
            raise EvalError(Code.TOO_LARGE, "The index would be larger than clients accept, so nothing was written.")
        # The index goes last, so that it never names a file that is not there yet.
        for name, content in {**self._files, INDEX: index + b"\n"}.items():
            (self._out / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._out / name, content)


def _find_packages(folder: Path, out: Path, depth: int) -> list[Path]:
    if (folder / MANIFEST).exists():
        return [folder]
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules" or path.resolve() in (out, out / "extensions"):
            continue
        if path.is_dir() and depth:
            found += _find_packages(path, out, depth - 1)
        elif path.name.endswith((".tgz", ".tar.gz")):
            found.append(path)
    return found
