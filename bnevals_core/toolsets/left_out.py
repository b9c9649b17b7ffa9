"""The rule for what a server does not get from its folders. It goes by whole names, and reads no file."""

import os
import tempfile
from pathlib import Path

from bnevals_core.support.files import data_folder

SUITE_ENDING = ".eval.json"
_CREDENTIAL_ENDINGS = (".pem", ".key", ".env")
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")
_CREDENTIAL_NAMES = ("credentials.json", "mcp.json", *_SSH_KEYS)


def is_left_out(path: Path, *, in_fixture: bool) -> bool:
    """Whether an entry of a copied folder stays behind."""
    name = path.name.lower()
    if name.startswith(".") and not in_fixture:
        return True
    # Git names files after branches, and needs them all.
    if in_fixture and ".git" in path.parent.parts:
        return False
    if not os.path.isdir(path):  # noqa: PTH112
        return name in _CREDENTIAL_NAMES or name.endswith((*_CREDENTIAL_ENDINGS, SUITE_ENDING))
    if name in ("secrets", "__pycache__") or path == data_folder().resolve() or not os.access(path, os.R_OK | os.X_OK):
        return True
    # A listing of the server's folder must not change when its first suite is recorded.
    if name == "evals" and all(entry.name.lower().endswith(SUITE_ENDING) for entry in path.iterdir()):
        return True
    # A virtual environment is shown where it was installed, and a build's cache can take gigabytes.
    return any((path / mark).exists() for mark in ("pyvenv.cfg", "CACHEDIR.TAG"))


def is_too_broad(folder: Path) -> bool:
    """Whether a folder holds much besides one project, as a home folder does. It is never copied."""
    shared = [Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/etc", "/usr", "/var", "/home")]
    return folder in shared or Path.home().resolve().is_relative_to(folder)
