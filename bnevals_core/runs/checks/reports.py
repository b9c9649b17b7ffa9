"""Compares the reports in a folder with its run. Another release may word or style them otherwise."""

import io
from collections.abc import Collection, Iterable
from math import isclose
from pathlib import PurePosixPath

from bnevals_core.reports.output import FORMATS, render_report
from bnevals_core.reports.wording import one_line
from bnevals_core.runs.checks.figures import Figures, Row, read_figures
from bnevals_core.runs.checks.files import MIB, RUN_FILES, File, digest_of
from bnevals_core.runs.checks.findings import Finding, Findings
from bnevals_core.runs.folder import SIGNATURE
from bnevals_core.runs.records import Run

# The fields of JSON, CSV and the page's grid that hold sentences, or that a release may cut or group otherwise.
_PROSE = {"notices", "findings", "notice", "reason", "error_causes", "gist"}
_REBUILD = "`bn-evals report` rebuilds one; other text belongs in README.md"


def report_format(name: str) -> str | None:
    """The format of the report that a file of this name must be. Going by its content would let a forger choose."""
    path = PurePosixPath(name)
    ending = path.suffix.lower().removeprefix(".")
    is_other = name in (*RUN_FILES, SIGNATURE) or path.name.lower() in ("readme.md", "license.md")
    return ending if ending in FORMATS and not is_other else None


def unlike_reports(files: dict[str, File], run: Run) -> dict[str, str]:
    """The reports that are not exactly as this release writes them, by name, each with the text that it would write."""
    formats = {name: format for name in files if (format := report_format(name))}
    texts = {format: render_report(run, format) for format in set(formats.values())}
    digests = {
        format: digest_of(io.BytesIO(text.encode("utf-8", "backslashreplace"))) for format, text in texts.items()
    }
    return {name: texts[format] for name, format in formats.items() if files[name].digest != digests[format]}


def false_report(name: str, detail: str = _REBUILD) -> Finding:
    """The finding for a report that the run does not bear out."""
    return Finding(name, "is not the report that this run gives", detail)


def check_reports(files: dict[str, File], run: Run, unsigned: Collection[str], found: Findings) -> None:
    """Add to `found`. `unsigned` names the files that were added after signing, for whose words no one answers."""
    labels = [one_line(model.label) for model in run.manifest.models]
    for name, text in unlike_reports(files, run).items():
        format, path = report_format(name) or "", files[name].path
        true = read_figures(text.replace("\r\n", "\n"), format, labels)
        try:
            if path.stat().st_size > 4 * len(text) + 16 * MIB:
                raise ValueError("it is far too large")
            stored = read_figures(path.read_text("utf-8-sig"), format, labels)
        except ValueError:
            found.faults.append(false_report(name))
            continue
        if problem := _contradiction(stored, true):
            found.faults.append(false_report(name, problem))
        elif _unmatched(stored.rows, true.rows, in_order=True):
            found.gaps.append(Finding(name, "has the run's figures in another order, so it was not checked"))
        elif name in unsigned:
            found.gaps.append(Finding(name, "has the run's figures, but in words that were added after signing"))
        else:
            found.notes.append(Finding(name, "has the run's figures; its words or style differ, and were not checked"))


def _contradiction(stored: Figures, true: Figures) -> str | None:
    if absent := {row[0] for row in true.rows} - {row[0] for row in stored.rows} - {""}:
        return f"it has no figures of {min(absent)}"
    if row := _unmatched(stored.rows, true.rows, in_order=False):
        return f"it says {' '.join(row).strip()}"
    return _difference(stored.data, true.data, "")


def _difference(stored: object, true: object, place: str) -> str | None:
    """Where two values first differ. A field that only one of them has is a release's doing, and is passed over."""
    if isinstance(stored, dict) and isinstance(true, dict):
        parts = [(stored[key], true[key], f"{place}.{key}") for key in true if key in stored and key not in _PROSE]
    elif isinstance(stored, list) and isinstance(true, list) and len(stored) == len(true):
        parts = [(*pair, f"{place}[{index}]") for index, pair in enumerate(zip(stored, true, strict=True))]
    else:
        return None if is_same(stored, true) else f"it differs in {place.removeprefix('.') or 'length'}"
    return next(filter(None, (_difference(*part) for part in parts)), None)


def is_same(stored: object, true: object) -> bool:
    """Equal, but for the last digits of an interval, which depend on the machine's maths library."""
    if isinstance(stored, float) and isinstance(true, float):
        return isclose(stored, true, abs_tol=1e-9)
    return stored == true


def _unmatched(stored: list[Row], true: list[Row], *, in_order: bool) -> Row | None:
    """The first stored row that is not part of a true one. So tables and columns may be added, moved and renamed."""
    by_label: dict[str, list[Row]] = {}
    for row in true:
        by_label.setdefault(row[0], []).append(row[1:])
    for row in dict.fromkeys(stored):
        if not any(_is_within(row[1:], whole, in_order) for whole in by_label.get(row[0], ())):
            return row
    return None


def _is_within(part: Iterable[str], whole: Row, in_order: bool) -> bool:
    left = list(whole)
    for figure in part:
        index = next((index for index, other in enumerate(left) if _reads_as(figure, other)), None)
        if index is None:
            return False
        del left[0 if in_order else index : index + 1]
    return True


def _reads_as(one: str, other: str) -> bool:
    """The same figure, though one may be rounded to fewer places."""
    pair = (one, other)
    if one == other or not (all("%" in text for text in pair) or all("." in text for text in pair)):
        return one == other
    numbers = [text.removesuffix("%") for text in pair]
    places = [len(number.partition(".")[2]) for number in numbers]
    distance = abs(float(numbers[0]) - float(numbers[1]))
    return distance == 0 if places[0] == places[1] else distance <= 0.5001 * 0.1 ** min(places)
