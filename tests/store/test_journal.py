"""No order of lines loses a draw, and results read from the disk are those that were written."""

import errno
import pickle
import shutil
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import BnEvalsError, RefusedError, Turn, load_run
from bnevals_core.model.conversation import Exchange
from bnevals_core.model.identity import ScorerInfo
from bnevals_core.model.result import Attempt
from bnevals_core.model.score import Score
from bnevals_core.store import folder as folders
from bnevals_core.store import journal as journals
from bnevals_core.store.folder import open_folder, read_manifest, read_setup
from bnevals_core.store.lines import AttemptLine, ErrorLine, SampleLog, ScoreLine, SentLine, TurnLine
from bnevals_core.store.questions import Setup
from bnevals_core.store.run import ModelEntry
from support.made_runs import answer, exchange, make_run
from support.stored_runs import write_run

GRID = {("m", False): "PFEV", ("m", True): "PPFE"}


def turn(index=0, stop="end", text="<p>hi</p>"):
    return TurnLine(index=index, exchange=Exchange(turn=Turn(text=text, stop=stop), cost=1))


def score(**counts):
    return ScoreLine(scoring="", turns=1, score=Score(passed=True), first_draft_drift=[], **counts)


def log_of(*lines):
    log = SampleLog()
    for line in lines:
        log.add(line)
    return log


@pytest.mark.parametrize(
    ("lines", "marks"),
    [
        ([SentLine(), turn()], []),
        ([SentLine()], [("doubtful", "in_flight")]),
        ([SentLine(), SentLine(), turn()], [("doubtful", "in_flight")]),
        ([SentLine(), AttemptLine(attempt=Attempt(kind="not_served", message=""))], [("not_served", "fault")]),
        ([turn(stop="unknown"), turn()], [("doubtful", "replaced")]),
        ([turn(stop="context"), turn()], [("doubtful", "replaced")]),
        ([turn(stop="context", text=""), turn()], [("not_served", "replaced")]),
        ([turn(), ErrorLine(error="", discard=True), turn()], [("doubtful", "replaced")]),
        ([turn(), *[ErrorLine(error="", unscored=True)] * 2], [("doubtful", "unscored")]),
        ([turn(), score()], []),
        ([score()], [("doubtful", "in_flight")]),
        ([SentLine(), score()], [("doubtful", "in_flight")]),
        ([turn(), score(attempts=1, doubtful=1)], [("doubtful", "in_flight")]),
    ],
)
def test_what_leaves_a_mark(lines, marks):
    assert [(attempt.kind, attempt.cause) for attempt in log_of(*lines).attempts] == marks


FAULT = AttemptLine(attempt=Attempt(kind="doubtful", message="", cost=1))
STEPS = st.one_of(
    st.integers(0, 3).map(lambda index: [SentLine(), turn(index)]),
    st.sampled_from([[SentLine()], [SentLine(), FAULT], [ErrorLine(error="")], [ErrorLine(error="", discard=True)]]),
)


@given(st.lists(STEPS))
def test_every_request_is_a_turn_or_an_attempt_and_every_dollar_is_counted(steps):
    lines = [line for step in steps for line in step]
    log = log_of(*lines)
    assert len(log.exchanges) + len(log.attempts) == sum(isinstance(line, SentLine) for line in lines)
    assert log.spent == sum(isinstance(line, TurnLine | AttemptLine) for line in lines)


@pytest.fixture(params=["in memory", "on disk"])
def stored(request, tmp_path, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(journals, "_KEPT_BYTES", 0)
    write_run(make_run(GRID), tmp_path / "run")
    return load_run(tmp_path / "run")


def test_results_behave_as_a_list(stored):
    results, listed = stored.results, list(stored.results)
    assert [result.outcome for result in listed] == [result.outcome for result in make_run(GRID).results]
    assert results == listed
    assert listed == results
    assert results != listed[::-1]
    assert results[-1] == listed[-1]
    assert results[1:6:2] == listed[1:6:2]
    assert results + listed == listed + results
    assert results.index(listed[5]) == 5
    assert pickle.loads(pickle.dumps(stored)) == stored
    assert list(stored.results_of("m", "tools")) == listed[4:]


def test_results_outlive_their_folder(stored):
    shutil.rmtree(stored.folder)
    assert stored.results[1].score.reason == "no hello"


def test_results_stay_as_they_were_when_the_run_goes_on(stored):
    with open_folder(stored.folder, read_setup(stored.folder)) as journal:
        journal.append(stored.results.questions[0], ErrorLine(error="Gone.", discard=True))
    assert stored.results[0].outcome == "pass"
    assert load_run(stored.folder).results[0].outcome == "error"


def test_a_journal_that_is_rewritten_under_its_reader_gives_no_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "_KEPT_BYTES", 0)
    stored = write_run(make_run(GRID), tmp_path / "run")
    (tmp_path / "run/journal.jsonl").write_bytes(b"")
    with pytest.raises(BnEvalsError, match="rewritten"):
        list(stored.results)


def test_going_through_a_long_run_holds_little_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "_KEPT_BYTES", 2**18)
    write_run(make_run({("m", False): [[answer("P", exchanges=[exchange("x" * 100_000)])]] * 100}), tmp_path / "run")
    tracemalloc.start()
    try:
        assert sum(len(result.exchanges[0].turn.text) for result in load_run(tmp_path / "run").results) == 10_000_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_only_the_scores_that_a_browser_gave_depend_on_its_version(tmp_path):
    def setup_with(browser):
        made = make_run({("m", False): "EE"}, scorer=ScorerInfo(digest="d", browser=browser))
        return Setup(made.manifest, made.cases, {case_id: {"plain": ""} for case_id in made.cases})

    with open_folder(tmp_path, setup_with(None)) as journal:
        for question, browser in zip(setup_with(None).all_questions(), [None, "140"], strict=True):
            journal.append(question, turn())
            fields = {"scoring": question.scoring, "turns": 1, "first_draft_drift": [], "browser": browser}
            journal.conclude(question, ScoreLine(score=Score(passed=True), **fields))
    assert read_manifest(tmp_path).scorer.browser == "140"
    assert [result.outcome for result in load_run(tmp_path).results] == ["pass", "pass"]
    with open_folder(tmp_path, setup_with("141")) as journal:
        assert [result.outcome for result in journal.run().results] == ["pass", "error"]


def test_a_model_that_is_there_twice_gets_draws_of_its_own():
    twins = [ModelEntry(label=label, provider="mock", name="m") for label in "ab"]
    made = make_run({("a", False): "P", ("b", False): "F"}, models=twins)
    first, second = Setup(made.manifest, made.cases, {"case-00": {"plain": ""}}).all_questions()
    assert first.request != second.request


@pytest.mark.parametrize(
    ("label", "is_misleading"),
    [
        ("ollama:qwen3:8b", False),
        ("ollama:qwen3:8b@http://localhost:1", False),
        ("ollama:qwen3:8b, thinking", False),
        ("ollama:qwen3:8b (hot)", False),
        ("qwen3:8b thinking", False),
        ("ollama: the small one", False),
        ("ollama:qwen3:80b", True),
        ("ollama:qwen3:8b-instruct", True),
        ("Anthropic:famous", True),
    ],
)
def test_a_label_may_not_read_as_another_models_name(label, is_misleading):
    assert ModelEntry(label=label, provider="ollama", name="qwen3:8b").is_mislabelled == is_misleading


def no_room(setup):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_copy_with_no_room_for_its_cases_leaves_no_folder_to_block_the_next_try(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_cases_file", no_room)
    with pytest.raises(RefusedError, match="No space left"):
        write_run(make_run(GRID), tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_a_resume_with_no_room_for_its_cases_keeps_the_scores(tmp_path, monkeypatch):
    stored = write_run(make_run(GRID), tmp_path / "run")
    setup = read_setup(stored.folder)
    upgraded = Setup(setup.manifest.model_copy(update={"scorer": ScorerInfo(digest="new")}), setup.cases, setup.prompts)
    monkeypatch.setattr(folders, "_cases_file", no_room)
    with pytest.raises(RefusedError), open_folder(stored.folder, upgraded):
        pass
    assert load_run(stored.folder).results == stored.results


def test_a_journal_whose_line_feeds_were_replaced_is_not_cut_off_as_one_torn_line(tmp_path):
    folder = write_run(make_run(GRID), tmp_path / "run").folder
    journal = folder / "journal.jsonl"
    journal.write_bytes(spoilt := journal.read_bytes().replace(b"\n", b"\r"))
    with open_folder(folder, read_setup(folder)):
        assert journal.read_bytes().startswith(spoilt)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_journal_saved_as_utf_16_is_refused_with_the_cause_and_kept(tmp_path, encoding):
    folder = write_run(make_run(GRID), tmp_path / "run").folder
    journal = folder / "journal.jsonl"
    journal.write_bytes(saved := journal.read_text("ascii").encode(encoding))
    with pytest.raises(RefusedError, match="Save it as UTF-8"), open_folder(folder, read_setup(folder)):
        pass
    assert journal.read_bytes() == saved
