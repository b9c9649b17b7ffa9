"""The manifest of a package."""

import posixpath
import re
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict

from bnevals_core.support import jsontext, signing
from bnevals_core.support.values import Value

MANIFEST = "nimbus.extension.json"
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


class Manifest(Value):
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
