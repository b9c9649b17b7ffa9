"""The benchmark's cases and the mock's replies. They are made by this program, to be timed; they measure no model."""

import json
import random
import shutil
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bnevals_core.demo import CASES

_WORDS = ["amber", "birch", "cedar", "delta", "ember", "flint", "grove", "harbor", "iris", "juniper", "kelp", "lotus"]


@dataclass(frozen=True)
class Item:
    """One case and the template that the mock answers it with."""

    case: dict[str, Any]
    template: str
    valid: bool


def item(number: int) -> Item:
    """A list of 3 to 10 rows. One case in five is hydrated, and one reply in four is invalid."""
    chance = random.Random(number)
    rows = [{"id": row, "label": f"{chance.choice(_WORDS)} {number}"} for row in range(chance.randint(3, 10))]
    name = f"{chance.choice(_WORDS)}{number}"
    hydrated, valid = number % 5 == 4, number % 4 != 3
    assertions: list[dict[str, Any]] = [
        {"type": "renders_count", "value": "<li", "count": len(rows)},
        {"type": "renders_contains", "value": rows[-1]["label"]},
        {"type": "uses_directive", "value": "@for"},
    ]
    if hydrated:
        then = {"type": "hydrated_contains", "value": "changed"}
        assertions.append({"type": "after_set", "signal": name, "value": [{"id": 0, "label": "changed"}], "then": then})
    case = {
        "id": f"case-{number:06}",
        "tier": "T3" if hydrated else "T1",
        "author": "model",
        "prompt": f"Task {number}: list the label of each row of {name}.",
        "state" if hydrated else "context": {name: rows},
        "assertions": assertions,
    }
    source = name + "()" * hydrated
    row = f'<template @for="row of {source}; track row.id"><li :data-id="row.id">{{{{ row.label }}}}</li></template>'
    drifted = f'<li v-for="row in {name}" :key="row.id">{{{{ row.label }}}}</li>'
    return Item(case, f'<ul class="{name}">{row if valid else drifted}</ul>', valid)


def passes(count: int) -> int:
    """How many of the first `count` replies are right."""
    return sum(item(number).valid for number in range(count))


def write_corpus(folder: Path, count: int) -> Path:
    """The first `count` cases as a corpus."""
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.json").write_text(json.dumps(item(number).case), encoding="utf-8")
    return folder


def write_promptfoo_config(path: Path, count: int, url: str) -> Path:
    """The same questions for promptfoo. Its assertion only searches the reply: it has nowhere safe to render it."""
    cases = [item(number).case for number in range(count)]
    config = {
        "prompts": ["Write a BaseNative template.\n\n{{task}}\n\n{{data}}"],
        "providers": [{"id": "openai:chat:mock", "config": {"apiBaseUrl": url, "apiKey": "none"}}],
        "defaultTest": {"assert": [{"type": "javascript", "value": "output.includes('<template @for=')"}]},
        "tests": [
            {"vars": {"task": case["prompt"], "data": json.dumps(case.get("state") or case["context"])}}
            for case in cases
        ],
    }
    path.write_text(json.dumps(config), encoding="utf-8")
    return path


def write_workbench(folder: Path, copies: int) -> Path:
    """Copies of the demonstration's cases, which have forms and hidden variants, with their fixtures."""
    for part in ("prompts", "fixtures"):
        (folder / part).mkdir(parents=True)
    for file, copy in product(CASES.glob("*.json"), range(copies)):
        name = f"{file.stem}-{copy}"
        case = json.loads(file.read_bytes()) | {"id": name}
        (folder / f"prompts/{name}.json").write_text(json.dumps(case), encoding="utf-8")
        shutil.copy(CASES.parent / f"fixtures/{file.stem}.html", folder / f"fixtures/{name}.html")
    return folder / "prompts"


def write_suite(package: Path, count: int) -> None:
    """A suite for the `echo` tool of a scaffolded package."""
    cases = [
        {"name": text, "tool": "echo", "input": {"text": text}, "expect": {"rubric": "exact", "value": text}}
        for text in map(str, range(count))
    ]
    (package / "evals").mkdir()
    suite = {"format": 1, "name": "quick", "cases": cases}
    (package / "evals/quick.eval.json").write_text(json.dumps(suite), encoding="utf-8")
