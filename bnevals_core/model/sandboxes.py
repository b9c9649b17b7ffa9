"""The choices of confinement. They stand apart from `identity` so that a sandbox can start before pydantic loads."""

from typing import Literal

SandboxName = Literal["docker", "bwrap"]


Isolation = Literal["realm", "container"]
