import json
import os
import random
import subprocess
from xml.etree import ElementTree

import pytest

from bnevals_core import RefusedError, compare, write_comparison
from bnevals_core.reports.output import FORMATS
from support.cli import PROGRAM, bn_evals
from support.made_runs import BUNDLED, answer, hostile_run, make_run
from support.stored_runs import write_run


def one(cases, model="m", **more):
    return make_run({(model, False): cases}, **more)


@pytest.fixture
def compared(tmp_path):
    """The exit code and the output, unwrapped, of comparing two runs."""

    def run(before, after):
        write_run(before, tmp_path / "a")
        write_run(after, tmp_path / "b")
        done = bn_evals("compare", "a", "b", cwd=tmp_path, env={"COLUMNS": "80"})
        assert all(len(line) <= 80 for line in done.stdout.splitlines())
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


def test_flips_are_listed_and_errors_are_no_flips():
    comparison = compare(one("PFPFPE"), one("VPPFEP"))
    (arm,) = comparison.arms
    assert [(flip.id, flip.reason) for flip in arm.broken] == [("case-00", "validate: v-if is Vue")]
    assert [flip.id for flip in arm.fixed] == ["case-01"]
    assert (arm.pairs, arm.dropped, arm.change) == (4, 2, 0)
    assert not comparison.complete


def test_one_comparison_has_the_interval_of_the_lift():
    (arm,) = compare(one("F" * 26 + "P" * 22), one("P" * 26 + "F" * 4 + "P" * 18)).arms
    assert (arm.low, arm.high) == pytest.approx((0.2548, 0.6252), abs=5e-5)


def test_runs_with_different_samples_compare_shares():
    assert compare(one("PP"), one("PF PP")).arms[0].change == -0.25


def test_many_comparisons_do_not_raise_the_rate_of_false_alarms():
    chance = random.Random(1)
    arms = [(model, tools) for model in "abcd" for tools in (False, True)]
    runs = [make_run({arm: "".join(chance.choices("PF", k=40)) for arm in arms}) for _ in range(60)]
    pairs = [(runs[index], runs[(index + step) % 60]) for index in range(60) for step in (1, 2)]
    # Judging each of the eight at 95% would give about one alarm in five.
    assert sum(compare(*pair).regressed for pair in pairs) / len(pairs) < 0.07


@pytest.mark.parametrize(
    ("before", "after", "code", "words"),
    [
        ("P" * 20, "F" * 8 + "P" * 12, 1, "B is worse than A"),
        ("P" * 20, "F" * 8 + "P" * 11 + "E", 1, "beyond noise, for m (plain)"),
        ("P" * 20, "F" * 8 + "P" * 12, 1, "case-01, m (plain), 1/1 to 0/1 assertions: no hello"),
        ("PPF", "FFP", 0, "No regression beyond noise. 2 cases did worse and 1 better, but the replies differ"),
        ("F" * 20, "P" * 20, 0, "better"),
        ("P" * 20, "E" * 19 + "P", 3, "incomplete"),
        ("PP", "EE", 2, "nothing to compare"),
        ("P" * 20, "p" * 10 + "P" * 9 + "F", 3, "if the doubtful samples of both runs count against B"),
        ("p" * 20, "F" * 20, 3, "Undecided: B is worse than A if the doubtful samples of both runs"),
    ],
)
def test_only_a_regression_beyond_noise_exits_1(compared, before, after, code, words):
    status, text = compared(one(before), one(after))
    assert words in text
    assert status == code


def rescored(marks):
    """The replies of a run in which all passed, with these verdicts."""
    return one([[answer(mark.upper(), exchanges=answer("P")["exchanges"])] for mark in marks])


@pytest.mark.parametrize("broken", [1, 8])
def test_equal_replies_have_no_noise(compared, broken):
    status, text = compared(one("P" * 100), rescored("F" * broken + "P" * (100 - broken)))
    assert "a reply that passed now fails" in text
    assert status == 1


def test_a_case_that_breaks_in_two_arms_counts_once(compared):
    arms = [("m", False), ("m", True)]
    _, text = compared(make_run(dict.fromkeys(arms, "PP")), make_run(dict.fromkeys(arms, "PF")))
    assert "1 case did worse" in text
    assert "Did worse" not in text


def test_equal_replies_that_are_only_mended_are_better():
    assert compare(rescored("FP"), rescored("PP")).arms[0].verdict == "better"


def test_a_doubtful_run_does_not_differ_from_its_own_copy():
    assert compare(one("p" * 20), one("p" * 20)).cleared


def test_arms_with_the_same_replies_make_no_regression_harder_to_catch():
    same = {(model, False): "P" * 20 for model in "abcdefg"}
    assert compare(make_run(same), make_run(same | {("a", False): "F" * 5 + "P" * 15})).regressed


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_names_the_broken_case_and_the_old_answers(tmp_path, ending):
    after = one([[answer("F", command="2027-01-01T08:00:00Z")]] * 9, commands=["2027-01-02T12:00:00Z"])
    write_comparison(one("P" * 9), after, tmp_path / f"c.{ending}")
    text = (tmp_path / f"c.{ending}").read_text(encoding="utf-8")
    assert "case-08" in text
    assert "9 of the answers of B arrived at 2027-01-01 08:00" in text


def test_the_command_writes_its_files_even_when_the_gate_fails(tmp_path):
    write_run(one("P" * 9), tmp_path / "a")
    write_run(one("F" * 9), tmp_path / "b")
    assert bn_evals("compare", "a", "b", "--out", "c.json", "--out", "c.xml", cwd=tmp_path).returncode == 1
    assert json.loads((tmp_path / "c.json").read_bytes())["regressed"]
    assert ElementTree.parse(tmp_path / "c.xml").getroot().get("failures") == "1"


def test_differences_between_the_runs_are_named(compared):
    after = one("PFP", "new", ids=list("abz"), engine=BUNDLED, corpus_digest="other", demonstration=True)
    after.cases["b"]["prompt"] = "Wave."
    status, text = compared(one("PP", "old", ids=list("ab")), after)
    assert status == 0
    assert text.startswith("This is a demonstration")
    for words in ("engines differ", "corpora differ", "1 only in B", "by id: b.", "A is old and B is new", "stand-in"):
        assert words in text


def test_hostile_text_stays_text(compared):
    _, text = compared(hostile_run(), hostile_run())
    assert "\x1b" not in text
    assert "[/bold]" in text


def test_models_are_matched_by_label():
    before = make_run({("a", False): "P", ("b", False): "F"})
    comparison = compare(before, make_run({("c", False): "F", ("a", False): "P"}))
    assert [(arm.model, arm.change) for arm in comparison.arms] == [("a", 0)]
    assert comparison.unmatched == [("b", "plain"), ("c", "plain")]


@pytest.mark.parametrize(
    "after", [one("P", ids=["other"]), make_run({("m", True): "P"}), make_run({("a", False): "P", ("b", False): "P"})]
)
def test_runs_with_nothing_in_common_are_refused(after):
    with pytest.raises(RefusedError, match="in common"):
        compare(one("P"), after)


@pytest.mark.parametrize(("after", "code"), [("P" * 9, 0), ("F" * 9, 1)])
def test_a_reader_that_leaves_early_does_not_change_the_exit_code(tmp_path, after, code):
    write_run(one("P" * 9), tmp_path / "a")
    write_run(one(after), tmp_path / "b")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run([*PROGRAM, "compare", "a", "b"], cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE)
    assert done.stderr == b""
    assert done.returncode == code


def test_a_comparison_shows_no_lift_so_its_stand_in_notice_names_none(compared):
    run = make_run({("m", False): "PF", ("m", True): "PP"}, engine=BUNDLED)
    _, said = compared(run, run)
    assert "The models had stand-in tools" in said
