"""What scoring one template gives."""

from typing import Literal

from bnevals_core.support.values import Value

Stage = Literal["generate", "extract", "validate", "render", "hydrate", "assertions"]


class Diagnostic(Value):
    """A finding of the validator's. An overruled one is a known false alarm and fails nothing."""

    code: str
    severity: str
    line: int
    col: int
    message: str
    overruled: bool = False


class RuntimeDiagnostic(Value):
    """Something that the engine reported while rendering or hydrating. It fails nothing."""

    stage: Literal["render", "hydrate"]
    code: str
    message: str


class AssertionResult(Value):
    """One assertion's verdict."""

    type: str
    passed: bool
    detail: str
    """What was expected and what was found, in a sentence."""
    expected: str = ""
    found: str = ""
    hidden: int | None = None
    """The index of the hidden variant that the assertion belongs to."""


class Score(Value):
    """The verdict on one template. When we could not reach one, the scorer raises `SandboxError` instead."""

    passed: bool
    failed_at: Stage | None = None
    reason: str | None = None
    """Why it failed, in a sentence."""
    drift: list[str] = []
    template: str | None = None
    assertions: list[AssertionResult] = []
    """The case's own in order, then those of its hidden variants. Empty if an earlier stage failed."""
    diagnostics: list[Diagnostic] = []
    runtime_diagnostics: list[RuntimeDiagnostic] = []
    html: str | None = None
    """As the engine rendered it."""
    dom: list[str] = []
    """`innerHTML` after mounting and after each action."""


class Mutant(Value):
    """A template broken on purpose in one place."""

    description: str
    template: str
