"""Builds runs in memory, for the tests of everything that reads one."""

from pathlib import Path

from bnevals_core.model.arm import Arm
from bnevals_core.model.conversation import Exchange, Tool, ToolCall, ToolResult, Turn, Usage
from bnevals_core.model.identity import EngineInfo, SandboxInfo
from bnevals_core.model.result import Attempt, Result
from bnevals_core.model.score import AssertionResult, Diagnostic, Idiom, Score
from bnevals_core.store.run import Manifest, ModelEntry, Run

OFFICIAL = EngineInfo(name="npm", version="2.1.0", digest="0123456789abcdef" * 4)
MODULES = [f"@basenative/{name}" for name in ("runtime", "server", "validate", "mcp")]
BUNDLED = EngineInfo(name="bundled", version="0.1.0", digest="fedcba9876543210" * 4, stand_ins=MODULES)
TOOLS = [Tool(name=name, description="", parameters={}) for name in ("validate_template", "render_preview")]
ARMS = {False: Arm(name="plain"), True: Arm(name="tools", tools=TOOLS)}
LOST = Attempt(kind="doubtful", message="HTTP 500: something new")

HOSTILE = (
    "=cmd|' /C calc'!A0 </script><!--<script><img src=x onerror=alert(1)> \"q\" | `c` *e* _u_ [l](//x.test) \\| "
    "https://x.test www.x.test &amp; ]]> [/bold] [red]r :smile: {{ 7*7 }} \x1b[2J\x00\x07\u202e\ud800\uffff\r\n# h\n"
)


def exchange(text="<p>hi</p>", *, calls=(), stop="end", cost=0.001, model=None, recovered=False):
    results = [ToolResult(call=ToolCall(name=name, arguments={"template": text}), text=f"saw {text}") for name in calls]
    turn = Turn(text=text, stop=stop, usage=Usage(input_tokens=100, output_tokens=10), model=model)
    return Exchange(turn=turn, results=results, cost=cost, recovered=recovered)


def answer(mark, **fields):
    """The fields of a result. P passes, F fails an assertion, V drifts and fails validation, E is an error.

    In lower case the sample is doubtful too. Two answers have the same reply only if they have the same mark.
    """
    if mark.islower():
        return answer(mark.upper(), attempts=[LOST]) | fields
    if mark == "E":
        return {"error": "HTTP 429: slow down", **fields}
    check = AssertionResult(
        type="renders_contains", passed=mark == "P", detail="looked for hello", expected="hello", found="<p>hi</p>"
    )
    score = {
        "P": {"passed": True, "assertions": [check]},
        "F": {"passed": False, "failed_at": "assertions", "reason": "no hello", "assertions": [check]},
        "V": {"passed": False, "failed_at": "validate", "reason": "v-if is Vue", "drift": ["vue"]},
    }[mark]
    score = Score(template="<p>hi</p>", **score)
    steps = [exchange(f"{mark}: <p>hi</p>")]
    return {"prompt": "Greet.", "exchanges": steps, "score": score, "first_draft_drift": score.drift, **fields}


def make_run(arms, *, ids=None, tiers=None, tags=None, models=None, tools_engine=None, **manifest):
    """`arms` maps (model, arm) to its cases: marks as in "PFE", or "PP PF" for two samples, or lists of `answer`s.

    An arm is False for plain, True for tools, or any other name for one with docs.
    """
    grids = {arm: cases.split() if " " in cases else cases for arm, cases in arms.items()}
    first = next(iter(grids.values()))
    ids = ids or [f"case-{number:02}" for number in range(len(first))]
    labels = dict.fromkeys(model for model, _ in arms)
    every = {key: ARMS.get(key) or Arm(name=key, preamble="Docs.") for _, key in arms}
    every = {key: arm.model_copy(update={"engine": tools_engine}) if arm.tools else arm for key, arm in every.items()}
    results = [
        Result(
            model=model,
            arm=every[key].name,
            tools=key is True,
            id=case,
            sample=sample,
            **(answer(one) if isinstance(one, str) else one),
        )
        for model in labels
        for key in every
        for case, samples in zip(ids, grids[model, key], strict=True)
        for sample, one in enumerate(samples)
    ]
    defaults = {
        "created": "2027-01-02T12:00:00Z",
        "version": "0.1.0",
        "engine": OFFICIAL,
        "sandbox": SandboxInfo(name="bwrap", isolation="realm", version="0.8.0"),
        "models": models or [ModelEntry(label=label, provider="mock", name=label) for label in labels],
        "arms": list(every.values()),
        "samples": len(first[0]),
        "max_tool_rounds": 8,
        "corpus_digest": "c0" * 32,
        "case_ids": ids,
    }
    manifest = Manifest(**defaults | manifest)
    tiers = dict(zip(ids, tiers or [], strict=False))
    cases = {case: {"id": case, "tier": tiers.get(case, "T1"), "prompt": "Greet."} for case in manifest.case_ids}
    for case, its in zip(ids, tags or [], strict=False):
        cases[case]["tags"] = its
    return Run(manifest, cases, results, Path("made"))


def hostile_run():
    """A run with `HOSTILE` wherever a user or a model can put text."""
    score = Score(
        passed=False,
        failed_at="assertions",
        reason=HOSTILE,
        template=HOSTILE,
        html=HOSTILE,
        dom=[HOSTILE],
        drift=["vue"],
        idioms=[Idiom(framework="vue", name=HOSTILE, line=1, col=1, text=HOSTILE)],
        assertions=[AssertionResult(type=HOSTILE, passed=False, detail=HOSTILE, expected=HOSTILE, found=HOSTILE)],
        diagnostics=[Diagnostic(code=HOSTILE, severity="warning", line=1, col=1, message=HOSTILE)],
    )
    steps = [exchange(HOSTILE, calls=[HOSTILE], model=HOSTILE + "2"), exchange(HOSTILE)]
    cases = [
        [answer("F", score=score, prompt=HOSTILE, exchanges=steps)],
        [answer("e", attempts=[Attempt(kind="doubtful", message=HOSTILE)], error=HOSTILE)],
    ]
    model = ModelEntry(
        label=HOSTILE, provider="replay", name="x", recording=True, details={"note": HOSTILE}, options={HOSTILE: 1}
    )
    arms = {(HOSTILE, False): cases, (HOSTILE, True): cases}
    return make_run(arms, ids=[HOSTILE, "plain"], tiers=[HOSTILE, "T1"], tags=[[HOSTILE]], models=[model])
