"""A signed run of format 2 opens in every later release. Its cases are model-written. Do not rebuild it."""

from pathlib import Path

from bnevals_core import load_run, verify

STORED = Path(__file__).parents[1] / "data/run-format-2"


def test_it_opens_with_its_arms_outcomes_and_marks():
    assert [(result.arm, result.outcome, result.doubtful) for result in load_run(STORED).results] == [
        ("plain", "pass", False),
        ("plain", "fail", False),
        ("tools", "pass", True),
        ("tools", "pass", False),
        ("docs", "pass", False),
        ("docs", "fail", False),
    ]


def test_it_is_never_called_forged(quickest_sandbox):
    assert verify(STORED, sandbox=quickest_sandbox).faults == []
