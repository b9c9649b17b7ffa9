"""Installed extensions: a copy of each, a record of what it was, and the key trusted for each publisher."""

import secrets
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import files_digest, read_files, write_files
from bnevals_core.suites.packages.package import Package, PublicKey, Publisher
from bnevals_core.suites.reading import DataFile
from bnevals_core.support import signing
from bnevals_core.support.files import data_folder
from bnevals_core.support.values import Value


class Origin(Value):
    """The registry that an extension came from, and what it said then."""

    registry: str
    package_sha256: str
    score: int | None


class Install(Value):
    """What was installed."""

    id: str
    version: str
    digest: str
    publisher: Publisher | None
    origin: Origin | None
    copy_name: Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]

    @property
    def folder(self) -> Path:
        """Where its files are."""
        return data_folder() / "extensions" / self.copy_name


class Installs(DataFile):
    """Every extension by its id, and every trusted key by its publisher's id."""

    file_name = "extensions.json"
    extensions: dict[str, Install] = {}
    publishers: dict[str, PublicKey] = {}

    def find(self, extension_id: str) -> Install:
        """The record of one extension."""
        if extension_id not in self.extensions:
            installed = ", ".join(sorted(self.extensions)) or "none"
            raise EvalError(Code.NOT_FOUND, f"{extension_id} is not installed. Installed: {installed}.")
        return self.extensions[extension_id]

    def in_order(self) -> list[Install]:
        """Every record, by id."""
        return [self.extensions[extension_id] for extension_id in sorted(self.extensions)]

    def open(self, record: Install) -> Package:
        """The package, if it is still what was installed and its key is still the trusted one."""
        with refusing(Code.TREE_CHANGED, record.id):
            files = read_files(record.folder)
            if files_digest(files) != record.digest:
                raise ValueError("its files have changed since it was installed. Install it again.")
        package = Package.of(files)
        if record.publisher and self.publishers.get(record.publisher.id) != record.publisher.key:
            raise EvalError(
                Code.UNVERIFIED, f"{record.id} is by {record.publisher}, and that key is no longer trusted."
            )
        package.verify()
        return package


def install(package: Package, *, publisher_key: str | None = None, origin: Origin | None = None) -> Install:
    """Keep a copy, in place of any other version. Only `publisher_key` replaces a publisher's first key."""
    package.verify(publisher_key)
    package.check_entry()
    manifest, publisher = package.manifest, package.manifest.publisher
    record = Install(
        id=manifest.id,
        version=manifest.version,
        digest=files_digest(package.files),
        publisher=publisher,
        origin=origin,
        copy_name=secrets.token_hex(8),
    )
    with Installs.editing() as installs:
        earlier = installs.extensions.get(record.id)
        if earlier and earlier.publisher and earlier.publisher.id != (publisher and publisher.id):
            message = f"The installed {record.id} is by {earlier.publisher}, and this one is not. Remove it first."
            raise EvalError(Code.SIGNATURE_INVALID, message)
        if publisher and publisher.key:
            trusted = publisher_key or installs.publishers.get(publisher.id, publisher.key)
            if trusted != publisher.key:
                raise EvalError(
                    Code.SIGNATURE_INVALID,
                    f"The package is signed by {publisher}, but the key trusted for them is "
                    f"{signing.fingerprint(trusted)}. If they have a new key, give it with --publisher-key.",
                )
            installs.publishers[publisher.id] = trusted
        # A new folder, so that the record always names a whole copy, wherever we are stopped.
        write_files(package.files, record.folder)
        installs.extensions[record.id] = record
    if earlier:
        shutil.rmtree(earlier.folder, ignore_errors=True)
    return record


def remove(extension_id: str) -> Install:
    """Delete an extension. Its publisher's key stays trusted."""
    with Installs.editing() as installs:
        record = installs.find(extension_id)
        del installs.extensions[extension_id]
    shutil.rmtree(record.folder, ignore_errors=True)
    return record
