"""Scores a stream of JSON Lines: one result for each input, in order, in flat memory."""

import io
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from queue import Queue

import webencodings

from bnevals_core.model.score import Score
from bnevals_core.scoring.case import validate_case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import BnEvalsError, CorpusError
from bnevals_core.support.strict_json import parse_json

LINE_LIMIT = 8 * 2**20
_SHAPE = 'should be {"case": {...}, "template": "..."}, or have "reply" in place of "template"'


def _lines(source: io.BufferedReader) -> Iterator[str]:
    """Each line, cut just past the limit."""
    _, encoding = webencodings.decode(source.peek(3)[:3], webencodings.UTF8, "ignore")
    text = io.TextIOWrapper(source, encoding=encoding.name, errors="surrogateescape")
    while line := text.readline(LINE_LIMIT + 1):
        rest = line
        while len(rest) > LINE_LIMIT and not rest.endswith("\n"):
            rest = text.readline(LINE_LIMIT + 1)
        yield line.removeprefix("\ufeff")


def _submit(line: str, scorer: Scorer) -> Future[Score]:
    if len(line) > LINE_LIMIT:
        raise CorpusError("is longer than 8 MiB")
    # Bytes that were not text become themselves again, and are refused by name.
    fields = parse_json(line.encode("utf-8", "surrogateescape"), one_line=True)
    if not isinstance(fields, dict) or not isinstance(fields.get("case"), dict):
        raise CorpusError(_SHAPE)
    framework = fields.get("framework")
    match fields.get("template"), fields.get("reply"):
        case str(template), None:
            return scorer.submit(template, validate_case(fields["case"]), framework=framework)
        case None, str(reply):
            return scorer.submit_reply(reply, validate_case(fields["case"]), framework=framework)
    raise CorpusError(_SHAPE)


def score_lines(source: io.BufferedReader, scorer: Scorer) -> Iterator[Score | str]:
    """The score of each line that is not blank, or why there is none."""
    pending: Queue[tuple[int, Future[Score]] | None] = Queue(scorer.window)

    def failed(error: Exception) -> Future[Score]:
        future: Future[Score] = Future()
        future.set_exception(error)
        return future

    # A thread reads ahead, so that a caller who waits for each answer before writing the next line gets it.
    def read() -> None:
        number = 0
        try:
            for number, line in enumerate(_lines(source), start=1):
                try:
                    if line.strip():
                        pending.put((number, _submit(line, scorer)))
                except BnEvalsError as error:
                    pending.put((number, failed(error)))
        except UnicodeError as error:
            pending.put((number + 1, failed(CorpusError(f"the input cannot be read from here on: {error}"))))
        except Exception as error:
            pending.put((number + 1, failed(error)))
        finally:
            pending.put(None)

    threading.Thread(target=read, name="bn-evals input", daemon=True).start()
    for number, future in iter(pending.get, None):
        try:
            yield future.result()
        except BnEvalsError as error:
            yield f"line {number}: " + "; ".join(str(error).splitlines())
