"""No report holds a hidden variant's data or a server's words."""

import json
from dataclasses import replace

import pytest

from bnevals_core import Score, load_run, render_report, summarize
from bnevals_core.model.result import Attempt
from bnevals_core.model.score import Cause, RuntimeDiagnostic
from bnevals_core.reports.output import FORMATS
from bnevals_core.reports.terminal import print_summary
from bnevals_core.stats.published import published_run
from bnevals_core.store.run import ModelEntry
from support.cli import bn_evals
from support.made_runs import answer, exchange, make_run
from support.page_runs import packs_in, with_cases
from support.stored_runs import write_run

CASE = {
    "context": {"name": "Ada"},
    "assertions": [{"type": "selector_text", "selector": "p", "value": "Ada"}],
    "hidden": [
        {
            "context": {"name": "CANARY-data"},
            "assertions": [{"type": "selector_text", "selector": "p:not(.CANARY-selector)", "value": "CANARY-data"}],
            "note": "CANARY-note",
        }
    ],
}
TEMPLATES = {
    "right": "<p>{{ name }}</p>",
    "spelt out": "<p>Ada</p>",
    "wrong in both": "<p>{{ name }}!</p>",
}


def readable(text):
    """A report, with whatever a page holds in compressed form."""
    return text + json.dumps(packs_in(text))


@pytest.fixture(scope="module")
def run(scorer):
    scores = [scorer.score(template, CASE) for template in TEMPLATES.values()]
    assert [score.passed for score in scores] == [True, False, False]
    quoting = RuntimeDiagnostic(stage="render", code="BN_UNSAFE_URL", message="CANARY-data is unsafe")
    scores += [
        Score(passed=True, runtime_diagnostics=[quoting]),
        Score(passed=False, failed_at="render", reason="with hidden[0]: CANARY-data is no function"),
        Score(
            passed=False, failed_at="load", reason="with hidden[0]: CANARY", causes=[Cause(name="Error", text="CANARY")]
        ),
    ]
    return with_cases(make_run({("m", False): [[answer("F", score=score)] for score in scores]}), **CASE)


def test_no_report_holds_a_hidden_variant(report, run):
    assert "CANARY" not in readable(report(run))


@pytest.mark.parametrize("format", ["json", "csv", "xml", "html"])
def test_a_report_says_that_a_hidden_variant_failed_and_shows_why_if_asked(run, format):
    assert "Hidden variant 1 failed." in readable(render_report(run, format))
    revealed = readable(render_report(run, format, reveal_hidden=True))
    assert "CANARY-data" in revealed
    assert "This report shows hidden variants" in revealed


def test_the_published_view_holds_no_canary_and_the_same_figures(run):
    view = published_run(run)
    assert "CANARY" not in repr((view.cases, list(view.results)))
    assert summarize(view) == summarize(run)


def test_the_commands_keep_hidden_variants_unless_asked(run, tmp_path):
    write_run(replace(make_run({("m", False): "P" * 6}), cases=run.cases), tmp_path / "a")
    write_run(run, tmp_path / "b")

    def everything(*command, formats=FORMATS):
        out = [word for format in formats for word in ("--out", f"out.{format}")]
        shown = bn_evals(*command, *out, cwd=tmp_path).stdout
        return shown + "".join(readable((tmp_path / f"out.{format}").read_text("utf-8")) for format in formats)

    assert "CANARY" not in everything("compare", "a", "b", "--full")
    assert "CANARY" not in everything("history", "a", "b", formats=["md", "json", "html"])
    assert "CANARY" in everything("compare", "a", "b", "--reveal-hidden")
    assert "CANARY" in everything("report", "b", "--reveal-hidden")


def test_an_apps_error_is_quoted_only_if_the_cases_own_data_gave_it(scorer):
    def variant(name):
        return {"context": {"name": name}, "steps": [{"type": "selector_text", "selector": "p", "value": name}]}

    def app(throws):
        script = f'document.querySelector("p").append(name); if ({throws}) throw new TypeError("bad " + name);'
        return f'<p></p><script type="module">import {{ name }} from "data"; {script}</script>'

    case = {"kind": "app", **variant("Ada"), "hidden": [variant("CANARY")]}
    scores = [scorer.score(app(throws), case, framework="vanilla") for throws in ('name != "Ada"', "true")]
    run = with_cases(make_run({("m", False): [[answer("F", score=score)] for score in scores]}), **case)
    assert "CANARY" in repr(scores[0].causes)
    assert "CANARY" not in "".join(readable(render_report(run, format)) for format in FORMATS)
    assert "2 answers. TypeError: bad Ada" in render_report(run, "md")


def faulty_run():
    words = "https://CANARY.example answered 502: the worker CANARY-7 of org CANARY is down"
    model = ModelEntry(
        label="m",
        provider="p",
        name="m",
        endpoint="https://CANARY.example:8443/v1",
        options={"proxy": "CANARY", "extra_body": {"fallbacks": ["http://CANARY-2/v1"]}},
        details={"seen": "at CANARY.example"},
        private_options=["proxy"],
    )
    refusal = exchange(stop="refusal")
    refusal = refusal.model_copy(update={"turn": refusal.turn.model_copy(update={"stop_detail": words})})
    limited = Attempt(kind="not_served", message="CANARY is over its limit", fault="rate_limit", status=429)
    cases = [
        [answer("E", error=f"{limited.message} (attempts: 3)", attempts=[limited])],
        [answer("E", error=words)],
        [
            answer(
                "P",
                attempts=[Attempt(kind="doubtful", message=words)],
                exchanges=[exchange(model="//CANARY.example/m")],
            )
        ],
        [
            answer(
                "F", score=Score(passed=False, failed_at="generate", reason=f"Refused ({words})."), exchanges=[refusal]
            )
        ],
    ]
    return make_run({("m", False): cases}, models=[model])


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_gives_a_faults_kind_and_status_and_none_of_the_servers_words(format):
    text = readable(render_report(faulty_run(), format, reveal_hidden=True))
    assert "CANARY" not in text
    assert "rate limit, HTTP 429" in text
    assert "HTTP 502" in text


def test_the_terminal_has_the_servers_words(capsys):
    print_summary(faulty_run())
    assert "CANARY is over its limit" in capsys.readouterr().out


def test_the_errors_of_the_first_release_are_published_by_kind(request):
    run = load_run(request.config.rootpath / "tests/data/runs-0.1.0/half")
    causes = {cause.message for arm in summarize(run).runs for cause in arm.error_causes}
    assert causes
    assert causes <= {"not answered", "not finished"}
