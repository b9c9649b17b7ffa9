"""One draw for each sample: whatever is asked again stays marked, and every attempt is kept and paid for."""

import random
import threading

import pytest

from bnevals_core import SandboxError, load_run, summarize
from support.project import RIGHT, WRONG, case_number, outcomes, validate
from support.strict_servers import HANG_UP, Broken, ChatServer, Cut, Raw, Say

DOLLAR_A_REPLY = {"prices": {"openaiCompatible:m": (0, 1000)}, "max_tokens": 1000, "mcp_delta": False}


def fault(status, words="something went wrong"):
    return Raw(status, {"error": {"message": words}})


def kinds(result):
    return [attempt.kind for attempt in result.attempts]


def test_every_attempt_is_kept_with_its_kind_and_time(project, impatient):
    with ChatServer([fault(429), fault(503), fault(500, "new words"), RIGHT]) as server:
        (result,) = load_run(project.run(server, mcp_delta=False).folder).results
    assert kinds(result) == ["not_served", "not_served", "doubtful"]
    assert "new words" in result.attempts[2].message
    times = [made.time for made in (*result.attempts, *result.exchanges)]
    assert times == sorted(times)
    assert result.outcome == "pass"


def test_a_request_that_was_not_served_leaves_no_mark(project, impatient):
    with ChatServer([fault(429), fault(503), RIGHT]) as server:
        (arm,) = summarize(project.run(server, mcp_delta=False)).runs
    assert arm.strict_pass_rate == 1


@pytest.mark.parametrize("first", [fault(500), fault(422), Say(WRONG, stop="solar_flare"), HANG_UP])
def test_asking_again_on_resume_keeps_the_mark(project, first):
    with ChatServer([first, RIGHT]) as server:
        assert outcomes(project.run(server, mcp_delta=False, retries=0)) == ["error"]
        (arm,) = summarize(project.run(server, mcp_delta=False)).runs
    assert arm.pass_rate == 1
    assert arm.strict_pass_rate == 0


@pytest.mark.parametrize("error", [SandboxError("The sandbox cannot start."), KeyError("a plugin's bug")])
def test_an_answer_that_we_could_not_score_is_marked_and_never_drawn_again(project, monkeypatch, error):
    async def broken(*_):
        raise error

    with ChatServer([WRONG, RIGHT]) as server:
        with monkeypatch.context() as patch:
            patch.setattr(project.scorer, "ascore_reply", broken)
            assert outcomes(project.run(server, mcp_delta=False)) == ["error"]
        (result,) = project.run(server, mcp_delta=False).results
    assert result.outcome == "fail"
    assert result.doubtful


class CoinModel:
    """Right on half its draws in either arm, behind a server that hides the bad ones in the arm with tools."""

    WORDS = ("overloaded", "try again later", "rate limit", "internal error", "upstream", "timeout", "çà et là", "")

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        words = " ".join(self._random.sample(self.WORDS, 2))
        status = self._random.choice([400, 408, 409, 413, 418, 422, 500, 502, 504, 520, 524])
        ways = [
            fault(status, words),
            fault(200, words),
            Raw(200, f"<html>{words}</html>"),
            Say(WRONG, stop="solar_flare"),
            HANG_UP,
            Cut(WRONG),
            # After output, even a rate limit has cost a draw.
            Broken(words, WRONG, self._random.choice([429, 503, 529, "rate_limit_exceeded", "insufficient_quota"])),
            # The fault comes a turn later, and in a status that says that nothing was served.
            validate(WRONG),
        ]
        self._faults = [ways[seed % len(ways)], *self._random.sample(ways, seed // len(ways))]

    def __call__(self, request):
        with self._lock:
            if request.results:
                return fault(503)
            if self._random.random() < 0.5:
                return RIGHT
            return self._random.choice(self._faults) if request.tools else WRONG


@pytest.mark.parametrize("seed", range(16))
def test_faults_in_bad_draws_never_make_a_true_lift_of_zero_help(project, impatient, seed):
    project.cases(30)
    verdicts = []
    with ChatServer(CoinModel(seed)) as server:
        for retries in (0, 2):
            (delta,) = summarize(project.run(server, run_dir="run", retries=retries, concurrency=1)).deltas
            verdicts.append(delta.verdict)
    assert delta.lift > 0.2, "the faults should have selected good answers"
    assert "helps" not in verdicts


@pytest.mark.parametrize(
    "unreadable",
    [
        Raw(200, {"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 1000}}),
        Raw(200, "<html>"),
        HANG_UP,
        fault(500, "error parsing tool call"),
        Broken("token repeat limit reached"),
        Broken("Reached context length of 4096 tokens"),
        Raw(200, {"choices": [{"message": {"reasoning": RIGHT}, "finish_reason": "stop"}]}),
    ],
)
def test_replies_that_we_cannot_read_count_against_max_cost_even_after_a_resume(project, impatient, unreadable):
    project.cases(12)
    with ChatServer([unreadable]) as server:
        for _ in range(2):
            stopped = project.run(server, max_cost=3, **DOLLAR_A_REPLY)
            assert len(server.asked) == 3
    assert "--max-cost" in str([result.error for result in stopped.results])


def test_cheap_replies_at_first_do_not_let_many_dear_ones_start(project):
    project.cases(30)
    with ChatServer([*[Say(RIGHT, output_tokens=1)] * 3, Say(RIGHT, output_tokens=1000)]) as server:
        project.run(server, max_cost=3, concurrency=16, **DOLLAR_A_REPLY)
    assert len(server.asked) == 3 + 3


def test_a_server_that_counts_only_the_prompt_cannot_pass_max_cost(project):
    project.cases(12)
    with ChatServer([Say(RIGHT, output_tokens=0)]) as server:
        for _ in range(5):
            project.run(server, max_cost=3, concurrency=1, **DOLLAR_A_REPLY)
    assert len(server.asked) == 3


def test_what_was_spent_before_the_price_was_given_counts(project):
    with ChatServer([Say(RIGHT, output_tokens=1000)]) as server:
        project.run(server, run_dir="run", samples=2, max_tokens=1000, mcp_delta=False)
        project.run(server, run_dir="run", samples=9, max_cost=3, **DOLLAR_A_REPLY)
    assert len(server.asked) == 3


def test_requests_that_were_not_served_cost_nothing(project, impatient):
    with ChatServer([*[fault(503)] * 4, RIGHT]) as server:
        assert outcomes(project.run(server, max_cost=3, **DOLLAR_A_REPLY)) == ["pass"]


def test_a_run_cut_short_is_a_fair_sample_of_every_arm(project):
    project.cases(100)

    def easy_first(request):
        return Say(RIGHT if case_number(request) < 40 else WRONG, input_tokens=0, output_tokens=1000)

    with ChatServer(easy_first) as server:
        summary = summarize(project.run(server, max_cost=80, **DOLLAR_A_REPLY | {"mcp_delta": True}))
    assert [arm.scored for arm in summary.runs] == [40, 40]
    assert summary.deltas[0].pairs == 40
    assert summary.runs[0].pass_rate == pytest.approx(0.4, abs=0.15)


def test_a_max_tokens_that_is_refused_outright_stops_the_model_and_names_one_that_fits(project):
    project.cases(5)
    words = "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193. Given: 93 `inputs` tokens"
    with ChatServer([fault(400, f"{words} and 16000 `max_new_tokens`")]) as server:
        finished = project.run(server, concurrency=1)
    assert len(server.asked) == 1
    assert all("--max-tokens " in result.error for result in finished.results)
    assert not any(result.doubtful for result in finished.results)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ([fault(500, "XML syntax error on line 4: unexpected EOF"), RIGHT], "malformed"),
        ([Say(calls=[(None, {})]), RIGHT], "malformed"),
        ([Say(calls=[("validate_template", '{"template": NaN}')]), RIGHT], "malformed"),
        ([Broken("token repeat limit reached"), RIGHT], "repeating"),
        ([Say(WRONG, stop="refusal"), RIGHT], "refused"),
        ([Say(WRONG, stop="length"), RIGHT], "token limit"),
        ([validate(WRONG), fault(400, "exceeds the available context size"), RIGHT], "filled the context window"),
        ([fault(400, "Reached context length of 4096 tokens"), RIGHT], "context window"),
        ([Raw(200, {"choices": [{"message": {"reasoning": RIGHT}, "finish_reason": "stop"}]}), RIGHT], "reasoning"),
    ],
)
def test_the_models_own_fault_fails_and_no_resume_asks_again(project, impatient, script, reason):
    with ChatServer(script) as server:
        for _ in range(2):
            (result,) = project.run(server, arms=["tools"], run_dir="run").results
    assert len(server.asked) == len(script) - 1
    assert result.score.failed_at == "generate"
    assert reason in result.score.reason
    assert not result.doubtful


@pytest.mark.parametrize(
    "script",
    [
        [f'[TOOL_CALLS]validate_template[ARGS]{{"template": "{WRONG}"}}', RIGHT],
        [f"{RIGHT}<|im_end|>\n<|im_start|>assistant\n```html\n{WRONG}\n```"],
        [validate(RIGHT), "That template is valid."],
    ],
    ids=["a call as text", "turns past the end token", "only a remark at the end"],
)
def test_an_answer_in_an_odd_place_is_the_one_scored(project, script):
    with ChatServer(script) as server:
        (result,) = project.run(server, arms=["tools"]).results
    assert result.score.template == RIGHT


def test_a_gateway_that_cuts_long_replies_leaves_a_mark(project, impatient):
    with ChatServer([Raw(524, "<html>A timeout occurred</html>"), RIGHT]) as server:
        (result,) = project.run(server, mcp_delta=False).results
    assert kinds(result) == ["doubtful"]
