"""What the terminal shows by default."""

import random
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

from bnevals_core import Score, compare, summarize
from bnevals_core.model.score import Cause
from bnevals_core.reports.comparison import print_comparison
from bnevals_core.reports.finding import finding
from bnevals_core.reports.terminal import print_summary
from bnevals_core.reports.wording import points
from support.cli import bn_evals
from support.made_runs import BUNDLED, answer, exchange, hostile_run, make_run
from support.page_runs import MODELS
from support.stored_runs import write_run

CAUSES = [
    Cause(name="uncalled_signal", text="{{ count }}", fix="{{ count() }}"),
    Cause(name="uncalled_handler", text='@click="load"', fix='@click="load()"'),
    Cause(name="unknown_name", text=f'@input="set(Number($el.value){", more" * 20})"', caught=True),
]


def troubled_run(seed=1):
    """Five models in two arms, with most of what there is to warn of."""
    chance = random.Random(seed)
    failures = [
        answer("F", score=Score(passed=False, failed_at="assertions", reason="no", causes=[one])) for one in CAUSES
    ]
    stopped = Score(passed=False, failed_at="generate")
    faults = [answer("F", score=stopped, exchanges=[exchange(stop=stop)]) for stop in ("length", "malformed_call")]

    def sample(skill):
        return chance.choice("PPPPp") if chance.random() < skill else chance.choice([*failures * 4, *faults, "E"])

    arms = {(model, arm): [[sample(0.3 + 0.4 * arm)] for _ in range(30)] for model in MODELS for arm in (False, True)}
    models = [{"label": label, "provider": label.split(":")[0], "name": label.split(":", 1)[1]} for label in MODELS]
    return make_run(arms, engine=BUNDLED, demonstration=True, models=models)


@pytest.fixture(params=[80, 120])
def shown(request, capsys, monkeypatch):
    """The lines that were printed, which must fit the screen's width."""
    monkeypatch.setenv("COLUMNS", str(request.param))

    def lines():
        printed = capsys.readouterr().out.splitlines()
        assert max(map(cell_len, printed)) <= request.param
        return printed

    return lines


def test_five_models_fit_one_screen_with_the_finding_first_and_every_warning(shown):
    print_summary(troubled_run())
    lines = shown()
    text = " ".join(" ".join(lines).split())
    assert len(lines) <= 36
    names = [label.partition(":")[2] for label in MODELS]
    assert text.startswith("This is a demonstration, not evidence. The tools help: the 5 models passed")
    assert all(words in text for words in (*names, "incomplete", "doubtful", "stand-in", "--max-tokens", "--full"))
    assert all(words in text for words in ("{{ count }} -> {{ count() }}", '@click="load()"', "Number($el.value)"))


def test_a_model_loses_its_provider_only_for_want_of_room_and_if_it_stays_distinct(capsys, monkeypatch):
    labels = ["anthropic:claude-sonnet-4-5", "ollama:qwen3:8b", "openaiCompatible:qwen3:8b"]
    models = [dict(zip(("provider", "name"), label.split(":", 1), strict=True), label=label) for label in labels]
    run = make_run({(label, arm): "PF" for label in labels for arm in (False, True)}, models=models)
    for width, first in (80, "claude-sonnet-4-5"), (120, labels[0]):
        monkeypatch.setenv("COLUMNS", str(width))
        print_summary(run)
        starts = {line.split(" ")[0] for line in capsys.readouterr().out.splitlines()}
        assert starts >= {first, *labels[1:]}


def test_the_screen_says_how_far_doubt_could_move_a_rate(shown):
    print_summary(make_run({("m", False): "PPFF", ("m", True): "Pppp"}))
    assert "The rate of m (tools) could be from 25.0% to 100.0%." in " ".join(" ".join(shown()).split())


@pytest.mark.parametrize("version", ["2.1.358", "2.1.358, 2.1.360"])
def test_the_screen_warns_of_an_agent_that_was_updated(shown, version):
    print_summary(
        make_run({("m", False): "P"}, models=[{"label": "m", "provider": "a", "name": "m", "agent": version}])
    )
    assert (f"! Updated during the run: m (version {version})." in shown()) == ("," in version)


def test_a_comparison_of_five_models_fits_one_screen(shown):
    before, after = troubled_run(1), troubled_run(2)
    print_comparison(before, after, compare(before, after))
    assert len(shown()) <= 40


def test_hostile_text_stays_text_on_the_screen(shown):
    print_summary(hostile_run())
    assert not set("".join(shown())) & set("\x00\x07\x1b\u202e")


@pytest.mark.parametrize(
    ("arms", "start"),
    [
        ({("m", False): "P" * 20, ("m", True): "F" * 20}, "The tools hurt: m passed 0.0% with them and 100.0% without"),
        ({("m", False): "PF", ("m", True): "PP"}, "This run cannot tell whether the tools help: m passed 100.0%"),
        ({("m", "old"): "F" * 20, ("m", "new"): "P" * 20}, "The arm new helps: m passed 100.0% with it and 0.0% in"),
        ({("m", False): "F" * 9, ("m", True): "F" * 9, ("m", "docs"): "P" * 9}, "The arm docs, the best of 2, helps"),
        (
            {("a", False): "PF", ("b", False): "PP"},
            "b did best: it passed 2 of 2 (100.0%, 95% interval 34.2 to 100.0%), but",
        ),
        ({("m", False): "EE", ("m", True): "PF"}, "m (tools) passed 1 of 2"),
        ({("m", False): "EE"}, "No answer was scored"),
    ],
)
def test_the_finding(arms, start):
    run = make_run(arms)
    assert finding(run.manifest, summarize(run)).startswith(start)


def test_a_figure_near_zero_keeps_the_digits_that_show_its_sign():
    assert list(map(points, (-1e-17, -0.0004, 0.0005, -0.000004, 0.25))) == [
        "0.0",
        "-0.04",
        "+0.05",
        "-0.0004",
        "+25.0",
    ]


def test_replaced_answers_count_in_the_cost(capsys):
    run = make_run({("m", False): "P"})
    print_summary(replace(run, replaced=[run.results[0].model_copy(update={"score": None})] * 2))
    assert "It cost $0.0030, of which $0.0020 on answers that were replaced." in " ".join(
        capsys.readouterr().out.split()
    )


def test_open_gives_the_browser_a_page_and_leaves_the_folder_alone(tmp_path):
    write_run(make_run({("m", False): "PF"}), tmp_path / "run")
    files = sorted((tmp_path / "run").iterdir())
    (tmp_path / "browser.py").write_text("import sys, urllib.request as r; r.urlretrieve(sys.argv[1], 'seen.html')")
    env = {"BROWSER": f"{sys.executable} browser.py %s", "TMPDIR": str(tmp_path)}
    assert bn_evals("report", "run", "--open", cwd=tmp_path, env=env).returncode == 0
    assert "BaseNative eval results" in (tmp_path / "seen.html").read_text("utf-8")
    assert sorted((tmp_path / "run").iterdir()) == files
