"""The process in which values are checked against a server's schemas. It imports nothing of ours, to start fast.

It reads lines of `[schema, value]`, and answers each with `{"problem": text or null}` or `{"unusable": why}`.
"""

import faulthandler
import json
import sys
from contextlib import suppress

import jsonschema_rs

_SECONDS = 3
_MEMORY = 2**30


def _check(line: bytes) -> dict[str, str | None]:
    try:
        schema, value = json.loads(line)
        # Offline: a $ref to a URL or a file is never opened.
        validator = jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)
        if validator.is_valid(value):
            return {"problem": None}
        error = next(iter(validator.iter_errors(value)))
    except Exception as failure:
        return {"unusable": str(failure).partition("\n")[0][:200]}
    # A pattern that the engine gave up on says nothing about the value.
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
        return {"unusable": "a pattern in it backtracks too much"}
    pointer = "".join(f"/{step}" for step in error.instance_path)
    return {"problem": f"at {pointer or 'the root'}: {error.message}"[:300]}


def main() -> None:
    """Answer until the input ends."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    for line in sys.stdin.buffer:
        # This watchdog needs no interpreter lock, so it ends us even in native code, and even if our parent is gone.
        faulthandler.dump_traceback_later(_SECONDS, exit=True)
        answer = _check(line)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
