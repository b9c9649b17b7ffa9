"""Reads one case file or one template file, and says what is wrong with it in the owner's terms."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bnevals_core.corpus.slips import slips_in
from bnevals_core.scoring.case import TEMPLATE_LIMIT, Case, validate_case
from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import decoded, parse_json

CASE_LIMIT = 1024 * 1024
YAML_ENDINGS = (".yaml", ".yml")


def has_ending(file: Path, *endings: str) -> bool:
    """Whether the name ends so, in any case of letters."""
    return file.name.lower().rstrip().endswith(endings)


@contextmanager
def in_file(path: str | Path) -> Iterator[None]:
    """Puts the file's name before each problem of a `CorpusError`."""
    try:
        yield
    except CorpusError as error:
        raise CorpusError(*(f"{path}: {problem}" for problem in error.problems)) from None


def read_case(path: str | Path) -> Case:
    """The case in a file. It needs no prompt or tier, since scoring does not."""
    with in_file(path):
        fields = read_fields(Path(path))
        if slips := slips_in(fields):
            raise CorpusError(*slips)
        return validate_case(fields)


def read_template(path: str | Path) -> str:
    """The template in a file, trimmed as a model's answer is, with every line ending made a line feed."""
    with in_file(path):
        if len(data := _read_bytes(Path(path), TEMPLATE_LIMIT)) > TEMPLATE_LIMIT:
            raise CorpusError("is too large: a template may hold 256 KiB")
        text = decoded(data)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def read_fields(path: Path, text: str | None = None) -> dict[str, Any]:
    """The object in a case file, or in its unsaved `text`, less the `$schema` that only editors read."""
    data = _read_bytes(path, CASE_LIMIT) if text is None else text.encode(errors="surrogatepass")
    if len(data) > CASE_LIMIT:
        raise CorpusError("is too large: a case file may hold 1 MiB")
    if has_ending(path, *YAML_ENDINGS):
        # Imported here, so that a corpus of JSON does not wait for it.
        from bnevals_core.support.strict_yaml import parse_yaml

        fields, shape = parse_yaml(decoded(data), CASE_LIMIT), "lines of `field: value`"
    else:
        fields, shape = parse_json(data), "a JSON object, {...}"
    if not isinstance(fields, dict):
        raise CorpusError(f"should hold one case as {shape}. Give each case a file of its own.")
    fields.pop("$schema", None)
    return fields


def _read_bytes(path: Path, limit: int) -> bytes:
    """Enough of a file to see whether it is over the limit."""
    try:
        with path.open("rb") as file:
            # Asking for the limit would set that much memory aside for every file. A pipe has no size.
            return file.read(min(os.fstat(file.fileno()).st_size or limit, limit) + 1)
    except OSError as error:
        raise CorpusError(f"cannot be read ({error.strerror})") from None
