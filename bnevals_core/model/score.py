"""What scoring one answer gives."""

from typing import Literal

from bnevals_core.model.fields import optional
from bnevals_core.support.values import Value

Stage = Literal["generate", "extract", "validate", "render", "hydrate", "load", "assertions"]
Dom = Literal["auto", "browser"]
"""Which DOM may answer: the shim where it is known to equal Chromium, or always Chromium."""


class Diagnostic(Value):
    """A finding of the validator's. An overruled one is a known false alarm and fails nothing."""

    code: str
    severity: str
    line: int
    col: int
    message: str
    overruled: bool = False

    @property
    def stands(self) -> bool:
        """Whether it is an error that fails the template."""
        return self.severity == "error" and not self.overruled


class RuntimeDiagnostic(Value):
    """Something that the engine reported while rendering or hydrating. It fails nothing."""

    stage: Literal["render", "hydrate"]
    code: str
    message: str


class Idiom(Value):
    """A place where a template uses another framework's syntax."""

    framework: str
    name: str
    """A short name to count by, such as `v-if`."""
    line: int
    col: int
    text: str
    """What the template says there."""


class Cause(Value):
    """A mistake that explains why an answer failed."""

    name: str
    """A short name to count by, such as `uncalled_signal`, `no_framework` or `TypeError`."""
    text: str = ""
    """What the answer says there, or an app's error."""
    fix: str = ""
    """The right form, if it is known."""
    caught: bool = False
    """Whether the validator reported it."""


class Review(Value):
    """What reading a template shows, without running it."""

    drift: list[str] = []
    idioms: list[Idiom] = []
    diagnostics: list[Diagnostic] = []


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
    hidden_data: str = ""
    """That variant's data, such as `step = 10`, if the assertion failed."""
    step: int | None = optional(None)
    """Its index in `steps`, or None for one of `assertions`."""


class Score(Value):
    """The verdict on one answer. When we could not reach one, the scorer raises `SandboxError` instead."""

    passed: bool
    failed_at: Stage | None = None
    reason: str | None = None
    """Why it failed, in a sentence."""
    causes: list[Cause] = optional(default=[])
    """The mistakes found in an answer that failed, the likeliest first."""
    drift: list[str] = []
    idioms: list[Idiom] = []
    template: str | None = None
    candidates: int = 1
    """How many templates the reply held for extraction to choose among."""
    assertions: list[AssertionResult] = []
    """The case's assertions and steps in order, then each hidden variant's. Steps end with the first that fails."""
    diagnostics: list[Diagnostic] = []
    runtime_diagnostics: list[RuntimeDiagnostic] = []
    html: str | None = None
    """As the engine rendered it."""
    dom: list[str] = []
    """`innerHTML` after mounting and after each action."""
    judged_by: Literal["shim", "browser"] | None = None
    """Which DOM answered the assertions. The verdict is the same with either."""
    screenshot: str | None = None
    """A picture of the step that failed or of the last state, as a `data:` URL, if the scorer takes them."""
