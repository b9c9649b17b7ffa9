"""All that a report says, worked out once for every format."""

from dataclasses import dataclass
from typing import Self

from bnevals_core.reports.notices import Notice, caveats, findings
from bnevals_core.reports.tables import Table, tables
from bnevals_core.reports.wording import engine_name
from bnevals_core.stats.summary import ArmSummary, Delta, Summary, summarize
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import counted, one_line


@dataclass(frozen=True)
class Outline:
    """A report, before it is laid out."""

    run: Run
    summary: Summary
    arms: list[ArmSummary]
    """In the order of the leaderboard, as are `deltas`."""
    deltas: list[Delta]
    caveats: list[Notice]
    scope: str
    """What was asked and what scored it, in a line."""
    tables: dict[str, Table]
    findings: list[Notice]
    provenance: dict[str, str]

    @classmethod
    def of(cls, run: Run) -> Self:
        summary = summarize(run)
        places = _places(summary)
        arms = sorted(summary.runs, key=lambda arm: places[arm.model])
        deltas = sorted(summary.deltas, key=lambda delta: places[delta.model])
        return cls(
            run=run,
            summary=summary,
            arms=arms,
            deltas=deltas,
            caveats=list(caveats(run, summary)),
            scope=_scope(run.manifest),
            tables=tables(run.manifest, summary, arms, deltas),
            findings=list(findings(run, summary)),
            provenance=_provenance(run.manifest),
        )


def _places(summary: Summary) -> dict[str, int]:
    """Models rank by their pass rate in the first arm, then in the next. One with no rate comes last."""
    rates: dict[str, list[float]] = {}
    for arm in summary.runs:
        rates.setdefault(arm.model, []).append(-1 if arm.pass_rate is None else arm.pass_rate)
    return {model: place for place, model in enumerate(sorted(rates, key=rates.__getitem__, reverse=True))}


def _scope(manifest: Manifest) -> str:
    sizes = (len(manifest.models), "model"), (len(manifest.asked_ids), "case"), (manifest.samples, "sample")
    return one_line(f"{', '.join(counted(*size) for size in sizes)} each. Engine: {engine_name(manifest.engine)}.")


def _provenance(manifest: Manifest) -> dict[str, str]:
    engine, sandbox = manifest.engine, manifest.sandbox
    facts = {
        "Engine": f"{engine.name} {engine.version}",
        "Engine digest": engine.digest,
        "Corpus digest": manifest.corpus_digest,
        "Sandbox": f"{sandbox.name} {sandbox.version}, a fresh {sandbox.isolation} for each case",
        "Started": manifest.created,
        "Harness": f"bn-evals {manifest.version}",
    }
    if manifest.has_tools:
        facts["Tool rounds"] = f"at most {manifest.max_tool_rounds}"
    for model in manifest.models:
        settings = {"digest": model.digest, **model.options}
        # Addresses and folders describe the machine that ran it, and a report is for publishing.
        shown = [f"{name} {value}" for name, value in settings.items() if _is_setting(name, value)]
        facts[f"Model {model.label}"] = ", ".join(shown) or "default settings"
    return {one_line(name): one_line(value) for name, value in facts.items()}


def _is_setting(name: str, value: object) -> bool:
    return name not in ("folder", "keyless") and isinstance(value, int | float | str) and "/" not in str(value)
