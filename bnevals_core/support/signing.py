"""Ed25519 keys and signatures, for runs, packages and registries alike.

Public keys and signatures travel as padded base64. A key file is the base64 seed and a newline, as Nimbus writes it.
"""

import base64
import hashlib
import os
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import data_folder

KEY_BYTES = 32
SIGNATURE_BYTES = 64


class SigningKey:
    """A private key. `public` is the half to hand out."""

    def __init__(self, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = _encode(self._private.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> str:
        """The signature of `message`."""
        return _encode(self._private.sign(message))


def _encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode("ascii")


def decode(text: str, size: int) -> bytes | None:
    """The `size` bytes that `text` spells, if it does. Only one spelling counts, so that keys compare as text."""
    try:
        raw = base64.b64decode(text, validate=True)
    except ValueError:
        return None
    return raw if len(raw) == size and _encode(raw) == text else None


def default_key_path() -> Path:
    """The key that is made and used when none is named."""
    return data_folder() / "signing-key"


def _refuse_public_name(path: Path) -> None:
    """Both halves are 32 bytes, so a public key would serve as a seed, and anyone could then sign as its user."""
    if path.suffix.lower() == ".pub":
        raise RefusedError(f"{path} is named like a public key, and this is the place for the private one.")


def generate_key(path: Path, *, force: bool = False) -> SigningKey:
    """Write a new key that only its owner can read."""
    _refuse_public_name(path)
    if os.path.lexists(path) and not force:
        raise RefusedError(f"{path} already exists. --force replaces it, and the old key is then lost for good.")
    seed = os.urandom(KEY_BYTES)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The draft lies in a private folder, so there is no moment at which others could open it.
        with tempfile.TemporaryDirectory(dir=path.parent) as private:
            draft = Path(private, "key")
            draft.write_bytes(f"{_encode(seed)}\n".encode("ascii"))
            draft.chmod(0o600)
            draft.replace(path)
    except OSError as error:
        raise RefusedError(f"Cannot write the key {path}: {error.strerror}.") from error
    return SigningKey(seed)


def _read_key_file(path: Path) -> bytes:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            raw = decode(file.read(1024).strip(), KEY_BYTES)
    except OSError as error:
        raise RefusedError(f"Cannot read the key {path}: {error.strerror}.") from error
    if raw is None:
        raise RefusedError(f"{path} is not a key: it should hold 44 base64 characters, saved as UTF-8.")
    return raw


def load_key(path: Path | None = None) -> SigningKey:
    """The private key in `path`, or the default one."""
    if path is None and not default_key_path().exists():
        raise RefusedError("There is no signing key yet. Make one with `bn-evals keygen`, or name one with --key.")
    path = path or default_key_path()
    _refuse_public_name(path)
    return SigningKey(_read_key_file(path))


def read_public_key(key_or_path: str) -> str:
    """A public key, given as itself or as a file that holds it."""
    if decode(key_or_path.strip(), KEY_BYTES):
        return key_or_path.strip()
    if not os.path.lexists(key_or_path):
        raise RefusedError(f"{key_or_path!r} is neither a public key (44 base64 characters) nor a file.")
    return _encode(_read_key_file(Path(key_or_path)))


def fingerprint(public_key: str) -> str:
    """32 hex digits by which people can tell keys apart."""
    return hashlib.sha256(base64.b64decode(public_key)).hexdigest()[:32]


def verifies(public_key: str, signature: str, message: bytes) -> bool:
    """Whether the key's owner signed `message`. A malformed key or signature is simply not valid."""
    key, signed = decode(public_key, KEY_BYTES), decode(signature, SIGNATURE_BYTES)
    if key is None or signed is None:
        return False
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signed, message)
    except InvalidSignature:
        return False
    return True
