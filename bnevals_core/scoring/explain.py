"""One score, written out for a person."""

from collections.abc import Iterator
from textwrap import indent

from bnevals_core.model.score import Score
from bnevals_core.support.text import excerpt, inert


def _lines(score: Score) -> Iterator[str]:
    if score.diagnostics or score.runtime_diagnostics:
        yield "Diagnostics"
        for found in score.diagnostics:
            severity = "overruled false alarm" if found.overruled else found.severity
            yield f"  {found.line}:{found.col} {severity} {found.code}: {found.message}"
        yield from (f"  {note.stage} {note.code}: {note.message}" for note in score.runtime_diagnostics)
        yield ""
    pages = [] if score.html is None else [("Rendered", score.html)]
    pages += [(f"After action {index}" if index else "Mounted", dom) for index, dom in enumerate(score.dom)]
    for title, markup in pages:
        yield f"{title}\n{indent(excerpt(markup.strip(), 4000) or '(nothing)', '  ')}\n"
    if pages and any(result.hidden_data for result in score.assertions):
        yield "Those pages have the case's own data. To see a hidden variant's, make its data and checks the case's.\n"
    if score.assertions:
        yield "Assertions"
        for result in score.assertions:
            indexes = {"hidden": result.hidden, "steps": result.step}
            place = ".".join(f"{name}[{index}]" for name, index in indexes.items() if index is not None)
            yield f"  {'pass' if result.passed else 'FAIL'}  {result.type}" + (f" ({place})" if place else "")
            if result.hidden_data:
                yield indent(f"with     {result.hidden_data}", " " * 8)
            yield indent(f"expected {result.expected}", " " * 8)
            if not result.passed:
                yield indent(f"found    {result.found}", " " * 8)
        yield ""
    if score.drift:
        yield f"Drift: {', '.join(score.drift)}"
    for cause in score.causes:
        yield f"Cause: {cause.name}" + (f": {cause.text.removeprefix(f'{cause.name}: ')}" if cause.text else "")
        if cause.fix:
            yield f"  write {cause.fix}"
    failed = [result for result in score.assertions if not result.passed]
    if failed and failed[0].step is None:
        yield f"FAIL at assertions: {len(failed)} of {len(score.assertions)} do not hold"
    else:
        yield "PASS" if score.passed else f"FAIL at {score.failed_at}: {score.reason}"


def explain(score: Score) -> str:
    """The template's output, each assertion and the verdict, safe to print."""
    return inert("\n".join(_lines(score)))
