"""The CSV report: a row for each answer."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from bnevals_core.reports.json_report import verdict
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.wording import framework_name
from bnevals_core.stats.spending import spending
from bnevals_core.support.text import inert

# A spreadsheet set to split at semicolons or tabs misses our quotes, and starts a cell there and on each new line.
# It may also trim the space before a formula.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"""(?:^|[;\t])(?=[ \n"]*{_SIGN})|\n(?={_SIGN})""")

_COLUMNS = (
    *("notice", "model", "tools", "id", "tier", "sample", "outcome", "failed_at", "reason", "drift"),
    *("first_draft_drift", "tool_calls", "input_tokens", "output_tokens", "cost"),
    *("engine", "engine_version", "engine_digest", "template"),
    # Later columns go last, for those who read by position.
    *("arm", "model_spec", "tags", "doubtful", "mistakes", "idioms", "validator_missed", "repaired", "not_repaired"),
    *("earlier_command", "attempts", "candidates", "case_kinds", "agent", "framework"),
)
_CASE_KINDS = ("flaky", "passed_by_all", "failed_by_all", "separate_nothing")


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    run, engine = outline.run, outline.run.manifest.engine
    models = {model.label: model for model in run.manifest.models}
    frameworks = {arm.name: framework_name(arm) for arm in run.manifest.arms}
    kinds = {kind: set(getattr(outline.summary, kind)) for kind in _CASE_KINDS}
    yield csv_line(_COLUMNS)
    # CSV has no place for a preamble. The first row spells the caveats out, and the rest keep their headlines,
    # so that no sorted or filtered copy is without them.
    notice = " ".join(map(str, outline.caveats))
    headlines = " ".join(dict.fromkeys(f"{caveat.headline}." for caveat in outline.caveats))
    for result in run.results:
        row: dict[str, Any] = {
            "notice": notice,
            "model": result.model,
            "model_spec": models[result.model].spec,
            "agent": models[result.model].agent,
            "framework": frameworks[result.arm],
            "arm": result.arm,
            "tools": result.tools,
            **verdict(run, result),
            **dict(spending(result)),
            "case_kinds": [kind for kind, cases in kinds.items() if result.id in cases],
            "engine": engine.name,
            "engine_version": engine.version,
            "engine_digest": engine.digest,
        }
        # An idiom's name may hold spaces.
        row["idioms"] = " | ".join(row["idioms"])
        yield csv_line(row[column] for column in _COLUMNS)
        notice = headlines


def _cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case list():
            return _cell(" ".join(value))
        case str():
            return _FORMULA.sub(r"\g<0>'", inert(value.replace("\r\n", "\n")))
    return value


def csv_line(cells: Iterable[object]) -> str:
    """One row, in which no text can pass for a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()
