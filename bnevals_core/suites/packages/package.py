"""A package: its manifest, loading it, checking its signature, signing it, and making a new one."""

import posixpath
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, StringConstraints, ValidationError

from bnevals_core.suites import canonical
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import (
    MANIFEST,
    MAX_PACKED_BYTES,
    Files,
    files_digest,
    read_files,
    unpack,
    write_files,
)
from bnevals_core.suites.reading import MIB, TooLargeError, read_limited
from bnevals_core.support import jsontext, signing
from bnevals_core.support.files import write_atomically
from bnevals_core.support.values import Value

DEFAULT_ENTRY = "dist/index.js"
_MAX_ID = 62


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text.strip()


def _short(extension_id: str) -> str:
    if len(jsontext.utf16(extension_id)) > 2 * _MAX_ID:
        raise ValueError(f"has more than {_MAX_ID} characters")
    return extension_id


def _publisher_id(name: str) -> str:
    if not re.fullmatch("[a-z0-9][a-z0-9._-]{0,63}", name):
        raise ValueError("should be up to 64 of a-z, 0-9, dot, dash and underscore, starting with a letter or digit")
    return name


def _base64_of(size: int) -> AfterValidator:
    def check(text: str) -> str:
        if signing.decode(text, size) is None:
            raise ValueError(f"should be {size} bytes in base64")
        return text

    return AfterValidator(check)


PublicKey = Annotated[str, _base64_of(signing.KEY_BYTES)]
Signature = Annotated[str, _base64_of(signing.SIGNATURE_BYTES)]


class Publisher(Value):
    """Who signs a package. The key is filled in by signing."""

    model_config = ConfigDict(extra="forbid", strict=True)

    id: Annotated[str, AfterValidator(_publisher_id)]
    key: PublicKey | None = None

    def __str__(self) -> str:
        return f"{self.id} (key {signing.fingerprint(self.key)})" if self.key else self.id


class PackageManifest(Value):
    """The fields that we read. Others are allowed, and signed. Whatever `permissions` asks for, nothing is granted."""

    model_config = ConfigDict(strict=True)

    id: Annotated[str, AfterValidator(_filled), AfterValidator(_short)]
    version: Annotated[str, AfterValidator(_filled)]
    entry: str | None = None
    entrypoint: str | None = None
    permissions: dict[str, Any] | list[Any] | None = None
    publisher: Publisher | None = None
    signature: Signature | None = None

    @property
    def entry_path(self) -> str:
        """The server's file, relative to the package."""
        named = (self.entry or "").strip() or (self.entrypoint or "").strip() or DEFAULT_ENTRY
        return posixpath.normpath(named.replace("\\", "/"))


# Nimbus signs every key of a manifest and ignores those that it does not know. So with this one in it, a signature
# that Nimbus accepts also covers the code and the suites.
DIGEST_KEY = "x-files-sha256"
MANIFEST_ONLY = "the signature covers only the manifest, not the code or the suites"


class Settings(Value):
    """How a package's entry is started."""

    model_config = ConfigDict(strict=True)

    args: list[str] = []
    env: dict[Annotated[str, StringConstraints(pattern="^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}


@dataclass(frozen=True)
class Package:
    """The files, and the manifest both as it is written and as we read it."""

    files: Files
    written: dict[str, Any]
    manifest: PackageManifest

    @classmethod
    def of(cls, files: Files) -> Self:
        """The package that the files make, not yet verified."""
        with refusing(Code.PACKAGE_INVALID, MANIFEST):
            if MANIFEST not in files:
                raise ValueError("is missing. A server without a manifest is run with `bn-evals suite --command`.")
            if len(files[MANIFEST]) > MIB:
                raise TooLargeError(MIB)
            written = jsontext.parse_file(files[MANIFEST])
            return cls(files, written, PackageManifest.model_validate(written))

    @classmethod
    def load(cls, path: Path) -> Self:
        """The package in a folder or a `.tgz` file, not yet verified."""
        with refusing(Code.PACKAGE_INVALID, path):
            return cls.of(read_files(path) if path.is_dir() else unpack(read_limited(path, MAX_PACKED_BYTES)))

    @property
    def signs_files(self) -> bool:
        """Whether the signature reaches beyond the manifest."""
        return self.manifest.signature is not None and DIGEST_KEY in self.written

    def settings(self) -> Settings | None:
        """The arguments and the environment that the manifest gives its entry.

        None if a signed manifest uses those keys in another way, as Nimbus allows: only its publisher could mend it.
        """
        with refusing(Code.PACKAGE_INVALID, MANIFEST):
            try:
                return Settings.model_validate(self.written)
            except ValidationError:
                if self.manifest.signature is None:
                    raise
        return None

    def content_digest(self) -> str:
        """Of every file but the manifest, which holds this digest."""
        return files_digest({name: content for name, content in self.files.items() if name != MANIFEST})

    def verify(self, trusted_key: str | None = None, *, must_be_signed: bool = False) -> None:
        """Refuse a package that names a publisher and is not what was signed. Only `trusted_key` proves who signed."""
        publisher, signature = self.manifest.publisher, self.manifest.signature
        if publisher is None and signature is None:
            if trusted_key or must_be_signed:
                raise EvalError(Code.SIGNATURE_INVALID, "The package is not signed.")
            return
        if publisher is None:
            raise EvalError(Code.PACKAGE_INVALID, f"{MANIFEST} has a signature but no publisher.")
        if publisher.key is None or signature is None:
            message = f"{MANIFEST} names a publisher but is not signed. Run `bn-evals extension sign` on the package."
            raise EvalError(Code.PACKAGE_INVALID, message)
        if trusted_key and trusted_key != publisher.key:
            message = f"The package names {publisher}, but the trusted key is {signing.fingerprint(trusted_key)}."
            raise EvalError(Code.SIGNATURE_INVALID, message)
        if not canonical.is_signed_by(self.written, publisher.key):
            raise EvalError(Code.SIGNATURE_INVALID, f"{MANIFEST} is not what {publisher} signed.")
        if self.signs_files and self.written[DIGEST_KEY] != self.content_digest():
            message = "The code or the suites have changed since the package was signed. If it is yours, sign it again."
            raise EvalError(Code.SIGNATURE_INVALID, message)

    def check_entry(self) -> None:
        """Refuse a package that does not hold its own server."""
        if self.manifest.entry_path not in self.files:
            message = f"The entry {self.manifest.entry_path} is not a file of the package. Build the server into dist/."
            raise EvalError(Code.PACKAGE_INVALID, message)


def sign_package(folder: Path, key: signing.SigningKey) -> None:
    """Rewrite the manifest in `folder` with the key, a digest of the other files, and a signature."""
    package = Package.load(folder)
    package.check_entry()
    publisher = package.manifest.publisher
    with refusing(Code.PACKAGE_INVALID, folder / MANIFEST):
        if publisher is None:
            raise ValueError('names no publisher. Add "publisher": {"id": "your-name"} and sign again.')
        if publisher.key not in (None, key.public):
            raise ValueError(f"names {publisher}, and this key is {signing.fingerprint(key.public)}.")
        additions = {"publisher": {"id": publisher.id, "key": key.public}, DIGEST_KEY: package.content_digest()}
        write_atomically(
            folder / MANIFEST, jsontext.encode(canonical.signed(package.written | additions, key), indent=2)
        )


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
        PackageManifest.model_validate(manifest)
        if folder.exists() and any(folder.iterdir()):
            raise ValueError("already exists and is not empty")
        server = resources.files(__package__).joinpath("echo-server.js.txt").read_bytes()
        write_files({MANIFEST: jsontext.encode(manifest, indent=2) + b"\n", DEFAULT_ENTRY: server}, folder)
