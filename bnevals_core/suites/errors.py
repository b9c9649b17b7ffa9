"""Refusals that carry a code for scripts to look for. Where Nimbus has one, it is the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from pydantic import ValidationError

from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.validation import problems_of

_PROBLEMS_SHOWN = 20


class Code(StrEnum):
    """Why something was refused."""

    PACKAGE_INVALID = "ERR_EVAL_PACKAGE_INVALID"
    SIGNATURE_INVALID = "ERR_EVAL_SIGNATURE_INVALID"
    NO_SUITES = "ERR_EVAL_NO_SUITES"
    SUITE_INVALID = "ERR_EVAL_SUITE_INVALID"
    SANDBOX_UNAVAILABLE = "ERR_EVAL_SANDBOX_UNAVAILABLE"
    START_FAILED = "ERR_EVAL_START_FAILED"
    RUN_TIMEOUT = "ERR_EVAL_RUN_TIMEOUT"
    INTERNAL = "ERR_EVAL_INTERNAL"
    RECORD_INPUTS_INVALID = "ERR_EVAL_RECORD_INPUTS_INVALID"
    RECORD_OUT_INVALID = "ERR_EVAL_RECORD_OUT_INVALID"
    RECORD_EMPTY = "ERR_EVAL_RECORD_EMPTY"
    RECORD_UNSTABLE = "ERR_EVAL_RECORD_UNSTABLE"
    TOO_MANY_EXTENSIONS = "ERR_EVAL_TOO_MANY_EXTENSIONS"
    NOT_APPROVED = "ERR_EXTENSION_EVAL_NOT_APPROVED"
    CHANGED = "ERR_EXTENSION_EVAL_CHANGED"
    NOT_FOUND = "ERR_EXTENSION_NOT_FOUND"
    TREE_CHANGED = "ERR_EXTENSION_RUN_TREE_CHANGED"
    UNVERIFIED = "ERR_EXTENSION_RUN_UNVERIFIED"
    UNREADABLE = "ERR_REGISTRY_UNREADABLE"
    INDEX_INVALID = "ERR_REGISTRY_INDEX_INVALID"
    TOO_LARGE = "ERR_REGISTRY_TOO_LARGE"
    INDEX_SIGNATURE_INVALID = "ERR_REGISTRY_SIGNATURE_INVALID"
    ROOT_KEY_CHANGED = "ERR_REGISTRY_ROOT_KEY_CHANGED"
    QUALITY_INVALID = "ERR_REGISTRY_EVAL_QUALITY_INVALID"
    ROLLBACK = "ERR_REGISTRY_ROLLBACK"
    EQUIVOCATION = "ERR_REGISTRY_EQUIVOCATION"


class EvalError(RefusedError):
    """A refusal with a code. `stderr` is the server's, and `extra` goes into the JSON form as it is."""

    def __init__(self, code: Code, *problems: str, stderr: str = "", **extra: Any) -> None:
        super().__init__(*problems)
        self.code = code
        self.message = "\n".join(problems[:_PROBLEMS_SHOWN])
        if len(problems) > _PROBLEMS_SHOWN:
            self.message += f"\nand {len(problems) - _PROBLEMS_SHOWN} more problems"
        self.stderr = stderr
        self.extra = extra

    def __str__(self) -> str:
        return f"{self.code}: {self.message}\n{self.stderr}".rstrip()

    def document(self) -> dict[str, Any]:
        """The `error` member of JSON output."""
        return {"code": self.code.value, "message": self.message, **self.extra}


@contextmanager
def refusing(code: Code, subject: object) -> Iterator[None]:
    """Turn what goes wrong while `subject` is read or checked into a refusal that names it."""
    try:
        yield
    except EvalError:
        raise
    except ValidationError as error:
        raise EvalError(code, *(f"{subject}: {problem}" for problem in problems_of(error))) from error
    except OSError as error:
        raise EvalError(code, f"{error.filename or subject}: {error.strerror or error}") from error
    except (ValueError, BnEvalsError) as error:
        raise EvalError(code, f"{subject}: {error}") from error
