"""Signed JSON documents, in the form that Nimbus uses for both manifests and indexes."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from bnevals_core.support import jsontext, signing

_MAX_NESTING = 32


def signed_bytes(document: Mapping[str, Any]) -> bytes:
    """What a document's signature covers: all but the signature itself. Raises `ValueError`."""
    return jsontext.encode(_canonical({key: value for key, value in document.items() if key != "signature"}, 0))


def _canonical(value: Any, nesting: int) -> Any:
    if nesting > _MAX_NESTING:
        raise ValueError(f"cannot be signed: it is nested more than {_MAX_NESTING} deep")
    match value:
        case str():
            return unicodedata.normalize("NFC", value)
        case float() if not value.is_integer():
            raise ValueError(f"cannot be signed: {value} is not a whole number")
        case list():
            return [_canonical(member, nesting + 1) for member in value]
        case dict():
            return {key: _canonical(value[key], nesting + 1) for key in sorted(value, key=jsontext.utf16)}
    return value


def signed(document: Mapping[str, Any], key: signing.SigningKey) -> dict[str, Any]:
    """The document with a new signature as its last key."""
    unsigned = {name: value for name, value in document.items() if name != "signature"}
    return {**unsigned, "signature": key.sign(signed_bytes(unsigned))}


def is_signed_by(document: Mapping[str, Any], public_key: str) -> bool:
    """Whether the document is, in all its parts, what the key's owner signed."""
    signature = document.get("signature")
    try:
        return isinstance(signature, str) and signing.verifies(public_key, signature, signed_bytes(document))
    except ValueError:
        return False
