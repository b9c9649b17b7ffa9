"""All that a run's report says, worked out once for every format."""

from dataclasses import dataclass
from typing import Self

from bnevals_core.reports.advice import advice
from bnevals_core.reports.answer_tables import answer_tables
from bnevals_core.reports.document import Document, with_rows
from bnevals_core.reports.finding import finding
from bnevals_core.reports.mistake_tables import mistake_tables
from bnevals_core.reports.notices import caveats, findings
from bnevals_core.reports.rate_tables import rate_tables
from bnevals_core.reports.wording import TITLE, engine_name, framework_name
from bnevals_core.stats.published import published_run
from bnevals_core.stats.summary import ArmSummary, Delta, ModelGap, Summary, summarize
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import counted, one_line


@dataclass(frozen=True, kw_only=True)
class Outline(Document):
    """A run's report, with the run and the figures behind it."""

    run: Run
    """As it may be published, so that no format can show more."""
    reveal_hidden: bool
    summary: Summary
    arms: list[ArmSummary]
    """In the order of the leaderboard, as are `deltas` and `gaps`."""
    deltas: list[Delta]
    gaps: list[ModelGap]

    @classmethod
    def of(cls, run: Run, summary: Summary | None = None, *, reveal_hidden: bool = False) -> Self:
        """Given the run's `summary`, it reads no result."""
        summary = summary or summarize(run)
        run = published_run(run, reveal_hidden=reveal_hidden)
        manifest = run.manifest
        order = _order(summary)
        arms = sorted(summary.runs, key=lambda arm: order[arm.model])
        deltas = sorted(summary.deltas, key=lambda delta: order[delta.model])
        gaps = sorted(summary.gaps, key=lambda gap: order[gap.model])
        tables = rate_tables(manifest, summary, arms, deltas, gaps) | mistake_tables(summary)
        tables |= answer_tables(manifest, summary, arms)
        return cls(
            title=TITLE,
            finding=finding(manifest, summary),
            run=run,
            reveal_hidden=reveal_hidden,
            summary=summary,
            arms=arms,
            deltas=deltas,
            gaps=gaps,
            caveats=list(caveats(run, summary, reveal_hidden=reveal_hidden)),
            scope=_scope(manifest),
            tables=with_rows(tables, manifest.models),
            advice=list(advice(manifest, summary)),
            findings=list(findings(run, summary)),
            provenance=_provenance(manifest),
        )


def _order(summary: Summary) -> dict[str, int]:
    """Models go by their strict pass rate in the baseline, then in the next arm. One with no rate comes last."""
    rates: dict[str, list[float]] = {}
    for arm in summary.runs:
        rates.setdefault(arm.model, []).append(-1 if arm.strict_pass_rate is None else arm.strict_pass_rate)
    return {model: place for place, model in enumerate(sorted(rates, key=rates.__getitem__, reverse=True))}


def _scope(manifest: Manifest) -> str:
    sizes = f"{counted(len(manifest.asked_ids), 'case')}, {counted(manifest.samples, 'sample')} each"
    return one_line(f"{sizes}. Engine: {engine_name(manifest.engine)}.")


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
    if scorer := manifest.scorer:
        facts["Scorer digest"] = scorer.digest
        if scorer.browser:
            facts["Browser"] = scorer.browser
    if manifest.has_tools:
        facts["Tool rounds"] = f"at most {manifest.max_tool_rounds}"
    for arm in manifest.arms:
        given = [framework_name(arm)] if arm.is_control else []
        given += [f"{counted(len(arm.preamble), 'character')} before the prompt"] if arm.preamble else []
        given += [f"the tools {', '.join(arm.tool_names)}"] if arm.tools else []
        given += [f"an MCP server with the digest {arm.server.digest[:12]}"] if arm.server else []
        facts[f"Arm {arm.name}"] = "; ".join(given) or "the prompt alone"
    for model in manifest.models:
        settings = {"agent": model.agent, "digest": model.digest, **model.options}
        shown = [f"{name} {value}" for name, value in settings.items() if isinstance(value, int | float | str)]
        facts[f"Model {model.label}"] = ", ".join([model.spec] * model.is_relabelled + shown) or "default settings"
    return {one_line(name): one_line(value) for name, value in facts.items()}
