"""Every figure that a report shows, worked out in one pass over a run's results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

from bnevals_core.stats.answers import AnswerCounter, Answers
from bnevals_core.stats.mistakes import Mistake, Repair, all_mistakes, all_repairs
from bnevals_core.stats.outcomes import Entry, Outcomes, Reuse, entries
from bnevals_core.stats.paired import Contrast, Gap, Lift, Ranking, Why, gap, lift
from bnevals_core.stats.published import model_name
from bnevals_core.stats.rates import Rate, Tally, only, rate
from bnevals_core.stats.roles import roles
from bnevals_core.stats.spending import Ledger, Spending
from bnevals_core.stats.statistics import holm, share, shared_z
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.values import Value

Groups = dict[str, list[str]]
"""Case ids, by tier or by tag."""


class ArmSummary(Answers, Rate):
    """One model in one arm."""

    model: str
    arm: str
    tools: bool
    agent: str | None
    """The version of the agent that ran the model, if one did."""
    tiers: dict[str, Rate]
    tags: dict[str, Rate]
    reused: Reuse
    answered_by: dict[str, int]
    """Requests, by the model that the response named."""
    tokens_per_pass: float | None
    """All the arm's tokens, in and out, over its passing answers. None if no tokens were reported."""
    cost_per_pass: float | None
    places: tuple[int, int] | None
    """The best and the worst place that it could have among the models in this arm. None with nothing scored."""
    tied_with: list[str]
    """The models that this arm's cases cannot separate from it."""


class Delta(Lift):
    """One model's lift in one arm."""

    model: str
    arm: str
    baseline: str
    p_corrected: float | None
    """`p`, corrected for the number of lifts in the run. None where the two arms' replies are the same."""
    strict_p_corrected: float | None
    tools_used: float | None
    """The share of the arm's scored answers that called a tool."""
    tiers: dict[str, Lift]


class PooledDelta(Lift):
    """One arm's lift over all the models. A case counts once, with the mean of its models' differences."""

    arm: str
    baseline: str


class ModelGap(Gap):
    """How far one model in one arm is from the same model in a control."""

    model: str
    arm: str
    control: str


class PooledGap(Gap):
    """The same over all the models. A case counts once, with the mean of its models' differences."""

    arm: str
    control: str


class ModelPair(Value):
    """Model `a` less model `b` in one arm, on the cases scored for both."""

    a: str
    b: str
    arm: str
    difference: float | None
    strict_difference: float | None
    low: float | None
    high: float | None
    confidence: float
    """Of the interval. It is raised above 0.95 so that those of all pairs hold together 95% of the time."""
    verdict: Ranking
    """How `a` stands to `b`."""
    why: Why | None
    pairs: int
    dropped: int
    same_replies: bool
    """Such a pair can raise no false alarm, so it does not widen the others' intervals."""


class Summary(Value):
    """A run in figures. Models and arms are in the order of the manifest."""

    runs: list[ArmSummary]
    deltas: list[Delta]
    """One for each model and each arm but the baseline and the controls."""
    pooled_deltas: list[PooledDelta]
    """One for each of those arms, if there are several models."""
    gaps: list[ModelGap]
    """One for each model, BaseNative arm and control."""
    pooled_gaps: list[PooledGap]
    """One for each BaseNative arm and control, if there are several models."""
    model_pairs: list[ModelPair]
    mistakes: list[Mistake]
    """Over all models, and all arms but the controls, as are `missed_mistakes` and `repairs`."""
    missed_mistakes: list[Mistake]
    repairs: list[Repair]
    spending: Spending
    """On all the run's requests, those of `replaced` included."""
    replaced: Spending
    """On answers that are no longer among the results, as after an arm's docs were edited."""
    tiers: dict[str, int]
    """The number of asked cases in each."""
    tags: dict[str, int]
    failed_by_all: list[str]
    """Cases on which every model was scored and none ever passed."""
    passed_by_all: list[str]
    """Cases of which every sample passed, in every arm, without doubt."""
    flaky: list[str]
    """Cases that one model in one arm both passed and failed."""
    separate_nothing: list[str]
    """Cases with the same share of passes for every model and arm, where the run has several."""

    @property
    def errors(self) -> int:
        return sum(arm.errors for arm in self.runs)

    @property
    def complete(self) -> bool:
        """Everything that the run set out to ask was scored. A shard can be complete."""
        return not self.errors


def tier_of(run: Run, case: str) -> str:
    """The tier of the case with this id."""
    return str(run.cases[case].get("tier") or "none")


def tags_of(run: Run, case: str) -> list[str]:
    """The tags of the case with this id. In a case of 0.1.0 the field could hold anything."""
    tags = run.cases[case].get("tags")
    return list(dict.fromkeys(map(str, tags))) if isinstance(tags, list) else []


def summarize(run: Run) -> Summary:
    """Work out a run's figures."""
    manifest = run.manifest
    outcomes = {entry: Outcomes(manifest) for entry in entries(manifest)}
    counters = {entry: AnswerCounter(run, manifest.arm(entry[1])) for entry in outcomes}
    spent, replaced = Ledger(), Ledger()
    for result in run.replaced:
        spent.add(result)
        replaced.add(result)
    for result in run.results:
        spent.add(result)
        outcomes[result.model, result.arm].add(result)
        counters[result.model, result.arm].add(result)

    tiers = _groups(manifest, lambda case: [tier_of(run, case)])
    tags = _groups(manifest, lambda case: tags_of(run, case))
    pairs = _model_pairs(manifest, outcomes)
    ranked = {entry for entry, its in outcomes.items() if any(its.samples.values())}
    contests = [pair for pair in pairs if ranked >= {(pair.a, pair.arm), (pair.b, pair.arm)}]
    arms = {
        entry: _arm(entry, outcomes[entry], counter.answers(), contests, tiers, tags, manifest)
        for entry, counter in counters.items()
    }
    by_case = {case: {entry: its.tallies[case] for entry, its in outcomes.items()} for case in manifest.asked_ids}

    own = [arm for arm in arms.values() if arm.arm not in roles(manifest).controls]

    def cases(where: Callable[[Mapping[Entry, Tally]], bool]) -> list[str]:
        return [case for case, tallies in by_case.items() if where(tallies)]

    return Summary(
        runs=list(arms.values()),
        deltas=_deltas(manifest, outcomes, arms, tiers),
        pooled_deltas=_pooled_deltas(manifest, outcomes),
        gaps=_gaps(manifest, outcomes),
        pooled_gaps=_pooled_gaps(manifest, outcomes),
        model_pairs=pairs,
        mistakes=all_mistakes(one for arm in own for one in arm.mistakes),
        missed_mistakes=all_mistakes(one for arm in own for one in arm.missed_mistakes),
        repairs=all_repairs(one for arm in own for one in arm.repairs),
        spending=spent.total(),
        replaced=replaced.total(),
        tiers={tier: len(its) for tier, its in tiers.items()},
        tags={tag: len(its) for tag, its in tags.items()},
        failed_by_all=cases(_is_failed_by_all),
        passed_by_all=cases(lambda by: all(one.strictly().passed == manifest.samples for one in by.values())),
        flaky=cases(lambda by: any(0 < one.passed < one.scored for one in by.values())),
        separate_nothing=cases(_separates_nothing),
    )


def _groups(manifest: Manifest, names_of: Callable[[str], Iterable[str]]) -> Groups:
    groups: Groups = {}
    for case in manifest.asked_ids:
        for name in names_of(case):
            groups.setdefault(name, []).append(case)
    return dict(sorted(groups.items()))


def _arm(
    entry: Entry,
    outcomes: Outcomes,
    answers: Answers,
    pairs: Sequence[ModelPair],
    tiers: Groups,
    tags: Groups,
    manifest: Manifest,
) -> ArmSummary:
    model, arm = entry
    asked = next(one for one in manifest.models if one.label == model)
    whole, spent = rate(outcomes.tallies, manifest.samples), answers.spending
    its_pairs = [pair for pair in pairs if pair.arm == arm and model in (pair.a, pair.b)]
    ahead = sum(pair.verdict == ("worse" if pair.a == model else "better") for pair in its_pairs)
    tied = [pair.b if pair.a == model else pair.a for pair in its_pairs if pair.verdict == "inconclusive"]

    def rates(groups: Groups) -> dict[str, Rate]:
        return {name: rate(only(cases, outcomes.tallies), manifest.samples) for name, cases in groups.items()}

    return ArmSummary(
        **dict(whole),
        **dict(answers),
        model=model,
        arm=arm,
        tools=bool(manifest.arm(arm).tools),
        agent=asked.agent,
        tiers=rates(tiers),
        tags=rates(tags),
        reused=outcomes.reused,
        answered_by={model_name(name, asked): count for name, count in outcomes.answered_by.most_common()},
        tokens_per_pass=share(spent.input_tokens + spent.output_tokens, whole.passed) or None,
        cost_per_pass=None if spent.cost is None else share(spent.cost, whole.passed),
        places=(1 + ahead, 1 + ahead + len(tied)) if whole.scored else None,
        tied_with=tied,
    )


def _deltas(
    manifest: Manifest, outcomes: Mapping[Entry, Outcomes], arms: Mapping[Entry, ArmSummary], tiers: Groups
) -> list[Delta]:
    baseline, lifted, _ = roles(manifest)
    sides = {entry: (outcomes[entry[0], baseline], its) for entry, its in outcomes.items() if entry[1] in lifted}

    def lift_on(cases: Iterable[str], entry: Entry) -> Lift:
        first, second = sides[entry]
        return lift(Contrast((only(cases, first.tallies), second.tallies)), manifest.samples)

    lifts = {entry: lift_on(manifest.asked_ids, entry) for entry in sides}
    tested = [
        entry for entry, (first, second) in sides.items() if lifts[entry].pairs and not first.same_replies(second)
    ]
    corrected = dict(zip(tested, holm([lifts[entry].p or 0 for entry in tested]), strict=True))
    strictly = dict(zip(tested, holm([lifts[entry].strict_p or 0 for entry in tested]), strict=True))
    return [
        Delta(
            **dict(whole),
            model=entry[0],
            arm=entry[1],
            baseline=baseline,
            p_corrected=corrected.get(entry),
            strict_p_corrected=strictly.get(entry),
            tools_used=arms[entry].tool_use.rate if arms[entry].tools else None,
            tiers={tier: whole if len(tiers) == 1 else lift_on(cases, entry) for tier, cases in tiers.items()},
        )
        for entry, whole in lifts.items()
    ]


def _contrast(outcomes: Mapping[Entry, Outcomes], models: Iterable[str], first: str, second: str) -> Contrast:
    return Contrast(*((outcomes[model, first].tallies, outcomes[model, second].tallies) for model in models))


def _pooled_deltas(manifest: Manifest, outcomes: Mapping[Entry, Outcomes]) -> list[PooledDelta]:
    models = [model.label for model in manifest.models]
    baseline, lifted, _ = roles(manifest)

    def pooled(arm: str) -> PooledDelta:
        whole = lift(_contrast(outcomes, models, baseline, arm), manifest.samples * len(models))
        return PooledDelta(**dict(whole), arm=arm, baseline=baseline)

    return [pooled(arm) for arm in lifted if len(models) > 1]


def _gaps(manifest: Manifest, outcomes: Mapping[Entry, Outcomes]) -> list[ModelGap]:
    return [
        ModelGap(**dict(gap(_contrast(outcomes, [model], control, arm))), model=model, arm=arm, control=control)
        for model in (one.label for one in manifest.models)
        for arm, control in roles(manifest).against_controls
    ]


def _pooled_gaps(manifest: Manifest, outcomes: Mapping[Entry, Outcomes]) -> list[PooledGap]:
    models = [model.label for model in manifest.models]
    return [
        PooledGap(**dict(gap(_contrast(outcomes, models, control, arm))), arm=arm, control=control)
        for arm, control in roles(manifest).against_controls
        if len(models) > 1
    ]


def _model_pairs(manifest: Manifest, outcomes: Mapping[Entry, Outcomes]) -> list[ModelPair]:
    labels = [model.label for model in manifest.models]
    names = [(a, b, arm.name) for arm in manifest.arms for a, b in combinations(labels, 2)]
    same = {(a, b, arm) for a, b, arm in names if outcomes[a, arm].same_replies(outcomes[b, arm])}
    tested = max(1, len(names) - len(same))
    z = shared_z(tested)

    def pair(a: str, b: str, arm: str) -> ModelPair:
        contrast = Contrast((outcomes[b, arm].tallies, outcomes[a, arm].tallies))
        (low, high), (verdict, why) = contrast.scored.interval(z), contrast.decide(z)
        return ModelPair(
            a=a,
            b=b,
            arm=arm,
            difference=contrast.scored.difference,
            strict_difference=contrast.strict.difference,
            low=low,
            high=high,
            confidence=1 - 0.05 / tested,
            verdict=verdict,
            why=why,
            pairs=len(contrast.scored.shares),
            dropped=contrast.dropped,
            same_replies=(a, b, arm) in same,
        )

    return [pair(*name) for name in names]


def _is_failed_by_all(tallies: Mapping[Entry, Tally]) -> bool:
    scored_for = {model for (model, _), one in tallies.items() if one.scored}
    return not any(one.passed for one in tallies.values()) and scored_for == {model for model, _ in tallies}


def _separates_nothing(tallies: Mapping[Entry, Tally]) -> bool:
    shares = {share(*read(one)) for one in tallies.values() for read in (Tally.as_scored, Tally.strictly)}
    return len(tallies) > 1 and len(shares) == 1 and None not in shares
