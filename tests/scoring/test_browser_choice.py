"""Which DOM answers, and what happens where there is no browser. The templates are model-written."""

import base64
import os
from pathlib import Path

import pytest

from bnevals_core import Case, RefusedError, SandboxError, Scorer
from bnevals_core.isolation.pool import required
from support.generated_pages import Page
from support.needs import missing

pytestmark = pytest.mark.browser

ONE = {"type": "selector_text", "selector": "output", "value": "1"}
CLICK = {"state": {"n": 0}, "assertions": [{"type": "after_click", "selector": "button", "then": ONE}]}
PRESS = {"state": {"n": 0}, "assertions": [{"type": "after_press", "selector": "button", "key": "Enter", "then": ONE}]}
COUNTER = '<button @click="n.set(n() + 1)">More</button><output>{{ n() }}</output>'
PAGES = int(os.environ.get("BNEVALS_TEST_PAGES", "40"))
FULL_CHROMIUM = Path("/usr/lib/chromium/chromium")


def test_the_shim_equals_chromium_within_its_list(scorer):
    listed = scorer._sandbox.probes.submit({"op": "probe-list"}, required).result()
    jobs = [Page(seed, listed).job() for seed in range(PAGES)]
    found = zip(jobs, [scorer.ask(job) for job in jobs], strict=True)
    on_shim = [(job, shim.result()) for job, shim in found if shim.result()["judged_by"] == "shim"]
    assert sum(not shim["failure"] for _, shim in on_shim) > len(jobs) / 2
    for job, shim in on_shim:
        assert shim | {"judged_by": "browser"} == scorer.ask(job | {"dom": "browser"}).result(), job["template"]


@pytest.mark.parametrize(
    ("template", "judged_by", "passed"),
    [
        (COUNTER, "shim", True),
        (f'<user-card style="color: red">{COUNTER}</user-card><script>x</script>', "shim", True),
        (f"<div hidden>{COUNTER}</div>", "shim", False),
        (f"<form>{COUNTER}</form>", "shim", False),
        (f"<div inert>{COUNTER}</div>", "browser", False),
        (f'<div style="display: none">{COUNTER}</div>', "browser", False),
        (f'<div style="height: 0">{COUNTER}</div>', "browser", True),
        (f"<details>{COUNTER}</details>", "browser", False),
        (f'{COUNTER}<div style="position: fixed; inset: 0"></div>', "browser", False),
        (COUNTER.replace("n() + 1", "$el.childElementCount + 1"), "browser", True),
        (COUNTER.replace("@click", "@mousedown"), "browser", True),
    ],
)
def test_what_is_beyond_the_list_goes_to_the_browser(scorer, template, judged_by, passed):
    score = scorer.score(template, CLICK)
    assert (score.judged_by, score.passed) == (judged_by, passed)


@pytest.mark.parametrize(
    ("template", "classes"),
    [('<p :class="a" class="k-{{ b }}"></p>', "k-y x"), ('<p :class="braces" class="k"></p>', "k y")],
)
def test_a_runtime_reads_attribute_nodes_live(scorer, template, classes):
    data = {"context": {"a": "x", "b": "y", "braces": "{{ b }}"}, "state": {}}
    score = scorer.score(template, data | {"assertions": [{"type": "hydrated_contains", "value": "<p"}]})
    assert score.dom == [f'<p class="{classes}"></p>']


def test_a_screenshot_is_a_small_picture_of_the_last_state():
    with Scorer(engine="bundled", workers=1, screenshots=True) as scorer:
        clicked, again = (scorer.score(COUNTER, CLICK).screenshot for _ in range(2))
        unchanged = scorer.score(COUNTER.replace("+ 1", "+ 0"), CLICK).screenshot
    picture = base64.b64decode(clicked.removeprefix("data:image/webp;base64,"), validate=True)
    assert picture[8:12] == b"WEBP"
    assert len(picture) < 10_000
    assert clicked == again
    assert clicked != unchanged


def test_the_full_chromium_serves_too(sandbox, monkeypatch):
    if not FULL_CHROMIUM.exists():
        missing("chromium is not installed")
    monkeypatch.setenv("BNEVALS_CHROMIUM", str(FULL_CHROMIUM))
    with Scorer(sandbox, engine="bundled", workers=1) as scorer:
        assert [scorer.score(COUNTER, case).reason for case in (PRESS, CLICK)] == [None, None]


@pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)
def test_without_a_browser_only_what_needs_one_goes_unscored(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("BNEVALS_CHROMIUM", str(tmp_path / "none"))
    with Scorer(sandbox, engine="bundled", workers=1) as scorer:
        with pytest.raises(RefusedError, match=r"Press.*chromium-headless-shell"):
            scorer.require_browser([Case.model_validate(PRESS)])
        with pytest.raises(SandboxError, match=r"<dialog>.*chromium-headless-shell"):
            scorer.score(f"<dialog open>{COUNTER}</dialog>", CLICK)
        scorer.require_browser([Case.model_validate(CLICK)])
        assert scorer.score(COUNTER, CLICK).passed
