"""The bundled engine, in the sandbox, against the recorded vectors."""

import os
from pathlib import Path

import pytest

from bnevals_core import Scorer
from bnevals_core.scoring import agreement

VECTORS = Path(os.environ.get("BNEVALS_VECTORS", agreement.SHIPPED))
# Model-written forms and widgets, with the answers that Chromium gave.
FORMS = Path(__file__).parents[1] / "data/forms"
# docs/agreement.md gives the reason for each.
UNLIKE_RECORDING = {"edge-table-stray-text", "edge-noscript"}


def wrong_rows(scorer, rows, expected, found):
    return {
        row["id"]: agreement.describe(names[0], right, answer)
        for row, right, answer in zip(rows, expected, found, strict=True)
        if (names := agreement.differences(scorer, right, answer))
    }


@pytest.mark.parametrize("kind", ["validate", "render", "hydrate", "score"])
def test_the_recorded_answers_hold(scorer, kind):
    rows = agreement.read_vectors(kind, VECTORS)
    assert len(rows) >= 150
    expected = [agreement.recorded(kind, row) for row in rows]
    wrong = wrong_rows(scorer, rows, expected, agreement.answers(scorer, kind, rows))
    assert {name: how for name, how in wrong.items() if name not in UNLIKE_RECORDING} == {}


def test_the_shim_declines_a_form_or_treats_it_as_chromium_did(monkeypatch, tmp_path):
    # What the shim declines need not be run.
    monkeypatch.setenv("BNEVALS_CHROMIUM", str(tmp_path / "none"))
    rows = agreement.read_vectors("hydrate", FORMS)
    with Scorer(engine="bundled") as scorer:
        answered = zip(rows, agreement.answers(scorer, "hydrate", rows), strict=True)
        rows, found = zip(
            *((row, answer) for row, answer in answered if answer.get("judged_by") == "shim"), strict=True
        )
        assert wrong_rows(scorer, rows, [agreement.recorded("hydrate", row) for row in rows], found) == {}


def test_trees_may_differ_in_attribute_order_and_in_nothing_else(scorer):
    dom = {"dom": ['<p a="1" b="">x</p>']}
    assert agreement.differences(scorer, dom, {"dom": ["<p b a=1>x</p>"]}) == []
    assert agreement.differences(scorer, dom, {"dom": ['<p a="2" b="">x</p>']}) == ["dom"]
    assert agreement.differences(scorer, dom, {"error": True}) == ["dom"]
