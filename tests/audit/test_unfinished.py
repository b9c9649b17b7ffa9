"""A run that was cut short is incomplete and not forged, unless it is signed or marked as finished."""

import pytest

from bnevals_core import merge
from support.published import Forger, command, named, place

UNASKED = ("openaiCompatible:m", "plain", "c01", 1)
UNSCORED = ("openaiCompatible:n", "plain", "c01", 0)


@pytest.fixture
def cut(copy):
    """As a kill leaves a run: a sample not asked, a reply not scored, and half a line."""
    forger = Forger(copy)
    forger.remove_reports()
    forger.remove(lambda line: place(line) == UNASKED or (place(line), line["kind"]) == (UNSCORED, "score"))
    with (copy / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"format":2,"kind":"sc')
    (copy / ".finished").unlink()
    (copy / "signature.json").rename(copy / ".signature")
    return copy


def test_it_is_incomplete_and_each_gap_is_named(cut):
    done = command("verify", cut, "--allow-unsigned")
    assert done.returncode == 3, done.stdout
    assert f"{named(UNASKED)}: has no record" in done.stdout
    assert f"{named(UNSCORED)}: has no score" in done.stdout


def test_so_is_a_merge_of_it(cut):
    done = command("verify", merge([cut], "merged").folder, "--allow-unsigned")
    assert done.returncode == 3, done.stdout


@pytest.mark.parametrize("claim", ["signature.json", ".finished"])
def test_one_that_claims_to_be_whole_does_not_hold(cut, claim):
    (cut / ".signature").rename(cut / claim)
    done = command("verify", cut, "--allow-unsigned")
    assert f"{named(UNASKED)}: has no record" in done.stdout.partition("Not checked")[0]
    assert done.returncode == 1


def test_it_is_not_signed(cut, original):
    assert command("sign", cut, "--key", original.key, "--allow-errors").returncode == 2


@pytest.mark.parametrize("kind", ["sent", "turn", "tools", "score"])
def test_a_damaged_line_is_a_gap_unless_the_folder_is_signed(copy, kind):
    journal = copy / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(f'"kind":"{kind}"'.encode(), b"\0\0", 1))
    assert command("verify", copy).returncode == 1
    (copy / "signature.json").unlink()
    done = command("verify", copy, "--allow-unsigned")
    assert done.returncode == 3, done.stdout
    assert "is not a record" in done.stdout


def test_a_damaged_line_excuses_no_flipped_verdict(copy):
    (copy / "signature.json").unlink()
    Forger(copy).edit_line(UNASKED, "score", lambda line: line["score"].update(passed=True, failed_at=None))
    with (copy / "journal.jsonl").open("ab") as journal:
        journal.write(b"damage\n")
    assert command("verify", copy, "--allow-unsigned").returncode == 1


def test_a_rerun_of_one_case_in_the_same_folder_leaves_a_gap(project, server, quickest_sandbox):
    project.cases(2)
    flags = ["--run-dir", "run", "--sandbox", quickest_sandbox]
    assert project.cli(server, *flags, "--out", "run/results.json").returncode == 0
    assert project.cli(server, *flags, "--case", "c00").returncode == 0
    done = command("verify", "run", "--allow-unsigned", "--sandbox", quickest_sandbox)
    assert done.returncode == 3, done.stdout
    assert "the manifest leaves it out of the table" in done.stdout
