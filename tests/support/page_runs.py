"""A run that has all that the results page can show, and a way to read the data in a page."""

import base64
import json
import random
import re
import zlib
from dataclasses import replace

from bnevals_core.model.framework import REACT
from bnevals_core.model.result import Draft
from bnevals_core.model.score import AssertionResult, Diagnostic, Idiom, Score
from bnevals_core.store.run import ModelEntry
from support.made_runs import LOST, answer, exchange, make_run

MODELS = [
    "anthropic:claude-sonnet-4-5-20250929",
    "openai:gpt-5-mini",
    "google:gemini-2.5-flash",
    "ollama:qwen2.5-coder:14b-instruct-q4_K_M",
    "ollama:llama3.2:3b",
]
RIGHT = '<ul>\n  <template @for="item of items; track item.id">\n    <li>{{ item.price }}</li>\n  </template>\n</ul>'
FIXED = RIGHT.replace("{{ item.price }}", "12")
VUE = '<ul>\n  <li v-for="item in items">{{ item.price }}</li>\n</ul>'
PICTURE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
HIDDEN = [{"context": {"items": [{"id": 1, "price": 47}]}, "assertions": []}]


def _check(price, found, hidden=None):
    words = {"expected": f'"li" with the text "{price}"', "found": f'one with the text "{found}"'}
    return AssertionResult(type="selector_text", passed=price == found, detail="", hidden=hidden, **words)


SCORES = {
    "right": Score(passed=True, template=RIGHT, assertions=[_check(12, 12), _check(47, 47, 0)], screenshot=PICTURE),
    "fixed": Score(
        passed=False,
        failed_at="assertions",
        reason="selector_text: with hidden[0]",
        template=FIXED,
        html="<ul><li>12</li></ul>",
        assertions=[_check(12, 12), _check(47, 12, 0)],
    ),
    "vue": Score(
        passed=False,
        failed_at="validate",
        reason="v-for is Vue syntax",
        template=VUE,
        drift=["vue"],
        idioms=[Idiom(framework="vue", name="v-for", line=2, col=7, text='v-for="item in items"')],
        diagnostics=[Diagnostic(code="BN_E_FOREIGN_DIRECTIVE", severity="error", line=2, col=7, message="Use @for.")],
    ),
}


def told(kind, *, tools=False, **fields):
    """The fields of a result with one of `SCORES`."""
    score = SCORES[kind]
    steps = [exchange(VUE, calls=["validate_template"])] * tools + [exchange(score.template)]
    drafts = [Draft(turn=0, codes=["BN_E_FOREIGN_DIRECTIVE"])] * tools
    return answer("P", **{"score": score, "exchanges": steps, "drafts": drafts} | fields)


def with_cases(run, **fields):
    """`run` with these fields in every case."""
    return replace(run, cases={name: case | fields for name, case in run.cases.items()})


def full_run(arms=(False, True), cases=100):
    """Five models and three samples, with every kind of outcome."""
    chance = random.Random(1)

    def sample(skill, arm):
        luck = chance.random()
        if luck < 0.004:
            return "E"
        kind = "right" if chance.random() < skill else chance.choice(["fixed", "vue"])
        return told(kind, tools=arm is True, attempts=[LOST] * (luck > 0.99))

    grid = {
        (model, arm): [[sample(skill + 0.2 * bool(arm), arm) for _ in range(3)] for _ in range(cases)]
        for model, skill in zip(MODELS, (0.7, 0.66, 0.45, 0.3, 0.08), strict=True)
        for arm in arms
    }
    tiers = [f"T{1 + number * 5 // cases}" for number in range(cases)]
    tags = [[("lists", "forms", "events")[number % 3]] for number in range(cases)]
    models = [ModelEntry(label=label, provider=label.split(":")[0], name=label.split(":", 1)[1]) for label in MODELS]
    run = make_run(grid, tiers=tiers, tags=tags, models=models)
    return with_cases(run, prompt="List the price of each item, in order, one to a list item.", hidden=HIDDEN)


def app_run():
    """Two models, in BaseNative and in React. Every failure is at the second of three steps."""
    steps = [_check(12, 12).model_copy(update={"step": 0}), _check(47, 12).model_copy(update={"step": 1})]
    failed = answer("F", score=SCORES["fixed"].model_copy(update={"assertions": steps, "screenshot": PICTURE}))
    grid = {
        (model, arm): [["P" if letter == "P" else failed] for letter in letters]
        for model, arm, letters in [
            ("a", False, "FFPPF"),
            ("a", "react", "PPPFP"),
            ("b", False, "FPPFF"),
            ("b", "react", "PFPFP"),
        ]
    }
    run = make_run(grid)
    arms = [arm.model_copy(update={"framework": REACT}) if arm.name == "react" else arm for arm in run.manifest.arms]
    run = replace(run, manifest=run.manifest.model_copy(update={"arms": arms}))
    return with_cases(run, kind="app", steps=[{}] * 3)


def packs_in(page):
    """The data in a page, by the name of its pack."""
    found = re.findall(r'<script type="application/zlib" id="pack-([\w-]+)">(.*)</script>', page)
    return {name: json.loads(zlib.decompress(base64.b64decode(packed))) for name, packed in found}
