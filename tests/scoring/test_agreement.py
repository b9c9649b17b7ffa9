"""The bundled engine, in the sandbox, against the recorded vectors and against a real browser."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest

from bnevals_core.scoring import agreement
from support.needs import require_program

ROOT = Path(__file__).parents[2]
VECTORS = Path(os.environ.get("BNEVALS_VECTORS", agreement.SHIPPED))
# Model-written forms and widgets, with the answers that Chromium gave.
FORMS = ROOT / "tests/data/forms"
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


def test_forms_behave_as_recorded_in_chromium(scorer):
    rows = agreement.read_vectors("hydrate", FORMS)
    expected = [agreement.recorded("hydrate", row) for row in rows]
    assert wrong_rows(scorer, rows, expected, agreement.answers(scorer, "hydrate", rows)) == {}


def test_trees_may_differ_in_attribute_order_and_in_nothing_else(scorer):
    dom = {"dom": ['<p a="1" b="">x</p>']}
    assert agreement.differences(scorer, dom, {"dom": ["<p b a=1>x</p>"]}) == []
    assert agreement.differences(scorer, dom, {"dom": ['<p a="2" b="">x</p>']}) == ["dom"]
    assert agreement.differences(scorer, dom, {"error": True}) == ["dom"]


@pytest.mark.browser
@pytest.mark.parametrize("folder", [VECTORS, FORMS], ids=["vectors", "forms"])
def test_chromium_gives_the_same_trees(scorer, tmp_path, folder):
    chromium = require_program("chromium")
    rows = agreement.read_vectors("hydrate", folder)
    esbuild = ROOT / "sandbox/node_modules/.bin/esbuild"
    entry = ROOT / "sandbox/tests/browser/play-in-browser.js"
    subprocess.run([esbuild, entry, "--bundle", f"--outfile={tmp_path / 'play.js'}"], check=True)
    (tmp_path / "rows.js").write_text(f"ROWS = {json.dumps(rows)}", encoding="utf-8")
    page = '<!doctype html><meta charset="utf-8"><body><script src="rows.js"></script><script src="play.js"></script>'
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    # Bubblewrap confines the browser, and Chromium's own sandbox cannot start inside it.
    flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --dump-dom"
    command = [ROOT / "scripts/confined", chromium, *flags.split(), (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    in_browser = json.loads(unquote(re.search("<title>(.*)</title>", shown.stdout)[1]))

    wrong = wrong_rows(scorer, rows, in_browser, agreement.answers(scorer, "hydrate", rows))
    print(f"Chromium: {len(rows) - len(wrong)} of {len(rows)}")
    assert wrong == {}
