"""The choices of confinement. They stand apart from `identity` so that a sandbox can start before pydantic loads."""

from typing import Any, Literal

SandboxName = Literal["docker", "bwrap"]
Isolation = Literal["realm", "container"]


def short_name(sandbox: Any) -> Any:
    """A sandbox's name as a run records it. People write "bubblewrap"."""
    return "bwrap" if sandbox == "bubblewrap" else sandbox
