"""What to do when a real part is missing."""

import os
import shutil

import pytest


def missing(reason):
    """Skip the test, but in CI fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_program(name):
    return shutil.which(name) or missing(f"{name} is not installed")
