"""Recognises the files that would give a case's checks or its answer away, so that no arm's server gets one."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bnevals_core.corpus.folders import fixtures_beside
from bnevals_core.corpus.reading import CASE_LIMIT, YAML_ENDINGS, has_ending, read_case
from bnevals_core.runs.plan import Plan
from bnevals_core.store.folder import CASES, JOURNAL, MANIFEST
from bnevals_core.support.errors import CorpusError

# How our reports begin: with a title in Markdown, HTML or JUnit, the first columns of CSV, or the first key of JSON.
_REPORT = re.compile(
    rb'(?m)(^# |<title>[^<\n]{0,500}|<testsuites name="[^"\n]{0,500})BaseNative eval (results|comparison|history)'
    rb'|\A\W{0,4}notice"?[,;]"?model"?[,;]|\A\W{0,3}\{\s*"notices":'
)
_REPORT_TOP = 8 * 1024


def fixture_folders(plan: Plan) -> list[Path]:
    """Where the plan's fixtures may be."""
    corpus = Path(plan.corpus)
    folders = [fixtures_beside(corpus), fixtures_beside(corpus.resolve()), *filter(None, [plan.fixtures])]
    return [Path(folder).resolve() for folder in folders]


def answer_files(files: Iterable[Path], plan: Plan) -> Iterator[tuple[Path, str]]:
    """Each of `files` that a server must not see, and what it is."""
    # A fixture may be a link to a file that is kept elsewhere.
    held = (path for folder in fixture_folders(plan) for path in folder.rglob("*"))
    fixtures = {path.resolve() for path in held if has_ending(path, ".html")}
    for file in files:
        if file in fixtures:
            yield file, "a case's fixture"
        elif file.name in (CASES, JOURNAL) and file.with_name(MANIFEST).exists() and file.with_name(CASES).exists():
            yield file.parent, "a run's folder"
        elif has_ending(file, ".json", *YAML_ENDINGS) and _loads_as_case(file):
            yield file, "a case"
        elif "node_modules" not in file.parts and _REPORT.search(_start(file, _REPORT_TOP)):
            yield file, "a report of bn-evals"


def _loads_as_case(file: Path) -> bool:
    # Loading takes a thousand times longer than this look.
    start = _start(file, CASE_LIMIT)
    if b"assertions" not in start and b"steps" not in start:
        return False
    try:
        read_case(file)
    except CorpusError:
        return False
    return True


def _start(file: Path, size: int) -> bytes:
    """Without its zeros, UTF-16 reads as ASCII."""
    with file.open("rb") as opened:
        return opened.read(size).replace(b"\0", b"")
