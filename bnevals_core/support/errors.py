"""The one exception tree.

BnEvalsError
├── RefusedError             misuse or bad input, found before anything is spent (exit 2)
│   ├── CorpusError
│   ├── EngineError
│   ├── NoSandboxError
│   ├── PluginError
│   └── EvalError                a tool suite cannot be run; it is in `suites.errors`
├── SandboxError             the sandbox failed through no fault of the template (exit 3)
└── ProviderError            a model gave no answer (exit 3)
    ├── TemporaryError       worth asking again
    │   ├── RateLimitError       the service wants fewer requests
    │   └── TimedOutError        silence, or a reply that does not end
    └── FinalError           not worth asking again
        └── ModelUnavailableError    nor is any other request to that model
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnevals_core.support.usage import Usage


class BnEvalsError(Exception):
    """A failure that we expect. Its message is written for the user."""

    exit_code = 3


class RefusedError(BnEvalsError):
    """Refused or misused. Carries every problem found, so that all can be mended in one go."""

    exit_code = 2

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class CorpusError(RefusedError):
    """A case or a corpus cannot be used."""


class EngineError(RefusedError):
    """The BaseNative engine cannot be found, installed or bundled."""


class NoSandboxError(RefusedError):
    """Neither Docker nor bubblewrap can confine a process here, or a case needs Chromium and there is none."""


class PluginError(RefusedError):
    """A plugin is missing, broken, or claims another's name."""


class SandboxError(BnEvalsError):
    """The sandbox failed, and the template is not to blame."""


class ProviderError(BnEvalsError):
    """A model gave no answer. What the model itself did wrong is never this, but a `Turn` with a `stop`.

    It is `doubtful` unless the request is known not to have been served: the model may have drawn an answer, so asking
    again may select good ones. `usage` is the tokens known to have been spent, if any are.
    """

    fault = "request_failed"
    """Its kind. Reports give this and `status` in place of the message, which may hold a server's own words."""
    status: int | None = None
    """Of the HTTP response, if there was one."""
    doubtful = True
    usage: Usage | None = None

    def __init__(self, *message: object, doubtful: bool | None = None, usage: Usage | None = None) -> None:
        super().__init__(*message)
        self.usage = usage
        if doubtful is not None:
            self.doubtful = doubtful


class TemporaryError(ProviderError):
    """An outage, a time-out or a rate limit. `retry_after` is the wait, in seconds, that the service asked for."""

    fault = "outage"

    def __init__(
        self,
        message: str,
        retry_after: float | None = None,
        *,
        doubtful: bool | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message, doubtful=doubtful, usage=usage)
        self.retry_after = retry_after


class RateLimitError(TemporaryError):
    """The service turned the request away because it has too many."""

    fault = "rate_limit"
    doubtful = False


class TimedOutError(TemporaryError):
    """The service fell silent, or its reply did not end."""

    fault = "timeout"


class FinalError(ProviderError):
    """This request would fail again."""


class ModelUnavailableError(FinalError):
    """Every request to this model would fail: a bad key, a spent quota, an unknown or retired model."""

    fault = "model_unavailable"
    doubtful = False


class Mismatch(Exception):
    """A suite's case failed. `reason` is a short fixed phrase for programs, and `detail` shows people what differs."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
