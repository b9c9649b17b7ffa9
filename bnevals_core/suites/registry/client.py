"""The registries that the user trusts, and what they offer: packages to install, and the scores of those installed.

Each is pinned to its root key and to the newest index seen from it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import MANIFEST, MAX_PACKED_BYTES, sha256, unpack
from bnevals_core.suites.packages.installs import Install, Origin
from bnevals_core.suites.packages.package import Package, PublicKey
from bnevals_core.suites.reading import DataFile
from bnevals_core.suites.registry.index import Index, fetch, locate, read_index
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.values import Value


class Pin(Value):
    """Where a registry is, who signs it, and how far it had got."""

    location: str
    root_key: PublicKey
    sequence: int
    digest: str


class Pins(DataFile):
    """Every registry, by the name that the user gave it."""

    file_name = "registries.json"
    registries: dict[str, Pin] = {}

    def find(self, name: str) -> Pin:
        """The pin of one registry."""
        if name not in self.registries:
            raise RefusedError(f"No registry is called {name}. Added: {', '.join(self.registries) or 'none'}.")
        return self.registries[name]


def add_registry(name: str, location: str, root_key: str) -> Index:
    """Pin a registry. Adding a name again can move it, but neither change its key nor take it back in time."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise RefusedError(f"{name!r} cannot name a registry: use up to 64 letters, digits, dots and dashes.")
    return _advance(name, locate(location), root_key)


def read_registry(name: str) -> Index:
    """The current index of a pinned registry."""
    pin = Pins.read().find(name)
    return _advance(name, pin.location, pin.root_key)


def remove_registry(name: str) -> None:
    """Forget a registry, with its key and its sequence."""
    with Pins.editing() as pins:
        pins.find(name)
        del pins.registries[name]


def _advance(name: str, location: str, root_key: str) -> Index:
    index, digest = read_index(location, root_key)
    with Pins.editing() as pins:
        if seen := pins.registries.get(name):
            if seen.root_key != root_key:
                message = (
                    f"{name} is pinned to another root key. To trust a new one, `bn-evals registry remove {name}`."
                )
                raise EvalError(Code.ROOT_KEY_CHANGED, message)
            if index.sequence < seen.sequence:
                raise EvalError(Code.ROLLBACK, f"{name} went back from index {seen.sequence} to {index.sequence}.")
            if index.sequence == seen.sequence and digest != seen.digest:
                raise EvalError(Code.EQUIVOCATION, f"{name} has signed two different indexes numbered {seen.sequence}.")
        pins.registries[name] = Pin(location=location, root_key=root_key, sequence=index.sequence, digest=digest)
    return index


class Standing(Value):
    """A registry's score for an installed extension, or a note on why there is none."""

    score: int | None = None
    note: str | None = None
    problem: str | None = None
    """Why the registry could not be read, or was refused."""


def download(wanted: str, registry: str | None) -> tuple[Package, Origin]:
    """The package for `ID` or `ID@VERSION`, checked against the signed index."""
    extension_id, _, version = wanted.rpartition("@") if "@" in wanted[1:] else (wanted, "", "")
    pins = Pins.read()
    indexes = {name: read_registry(name) for name in ([registry] if registry else pins.registries)}
    offering = [name for name, index in indexes.items() if extension_id in index.extensions]
    if len(offering) > 1:
        raise RefusedError(f"{extension_id} is in {' and '.join(offering)}. Choose one with --registry.")
    if not offering:
        searched = ", ".join(indexes) or "none has been added"
        raise EvalError(Code.NOT_FOUND, f"{wanted} is not a folder or a file, and is in no registry ({searched}).")
    name = offering[0]
    listing = indexes[name].extensions[extension_id]
    version = version or (listing.newest() if listing.versions else "")
    if (release := listing.versions.get(version)) is None:
        raise EvalError(Code.NOT_FOUND, f"{name} has no {wanted}. It has: {', '.join(listing.versions) or 'none'}.")
    packed = fetch(pins.find(name).location, release.package, MAX_PACKED_BYTES)
    with refusing(Code.PACKAGE_INVALID, release.package):
        if sha256(packed) != release.package_sha256:
            raise ValueError("is not the archive that the index vouches for")
        package = Package.of(unpack(packed))
        package.verify(listing.publisher.key)
        package.check_entry()
        manifest = package.manifest
        if (manifest.id, manifest.version, manifest.publisher) != (extension_id, version, listing.publisher):
            raise ValueError(f"holds {manifest.id} {manifest.version} by {manifest.publisher}, unlike the index")
        hashes = (sha256(package.files[MANIFEST]), sha256(package.files[manifest.entry_path]))
        if hashes != (release.manifest_sha256, release.entry_hash):
            raise ValueError("its manifest or entry is not the one that the index vouches for")
    return package, Origin(registry=name, package_sha256=release.package_sha256, score=release.score)


def standings(installs: Sequence[Install]) -> dict[str, Standing]:
    """Each extension's standing, by its id. Each registry is read once."""
    used = {record.origin.registry for record in installs if record.origin}
    indexes = read_registries(name for name in Pins.read().registries if name in used)
    return {record.id: _standing(record, indexes) for record in installs}


def read_registries(names: Iterable[str]) -> dict[str, Index | EvalError]:
    """The index of each pinned registry, or why it was refused."""
    indexes: dict[str, Index | EvalError] = {}
    for name in names:
        try:
            indexes[name] = read_registry(name)
        except EvalError as error:
            indexes[name] = error
    return indexes


def _standing(record: Install, indexes: Mapping[str, Index | EvalError]) -> Standing:
    if (origin := record.origin) is None:
        return Standing(note="local install")
    if (index := indexes.get(origin.registry)) is None:
        return Standing(note="registry removed")
    if isinstance(index, EvalError):
        return Standing(note=f"registry unreadable: {index.code}", problem=f"registry {origin.registry}: {index}")
    release = index.release(record.id, record.version)
    if release is None:
        return Standing(note="version not in the registry")
    if release.package_sha256 != origin.package_sha256:
        return Standing(note="the registry has other files under this version")
    return Standing(note=release.why_no_score) if release.score is None else Standing(score=release.score)
