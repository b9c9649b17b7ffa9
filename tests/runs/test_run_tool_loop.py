"""The prompt, the two arms and the tool loop, end to end."""

import json

import pytest

from bnevals_core.stats.summary import summarize
from support.cloud_servers import AnthropicServer, GoogleServer, OpenAIServer
from support.project import RIGHT, VUE, careful, outcomes, validate
from support.strict_servers import ChatServer, OllamaServer, Raw, Say

CALL = json.dumps({"name": "validate_template", "arguments": {"template": VUE}})


def with_tools(project, *steps, **plan):
    """The result and the requests of the arm with tools, for a model that takes `steps` there."""
    remaining = list(steps)
    with ChatServer(lambda request: remaining.pop(0) if request.tools else RIGHT) as server:
        result = project.run(server, **plan).results[1]
    return result, [request for request in server.asked if request.tools]


def test_the_arms_differ_by_one_sentence_and_the_tools(project):
    with ChatServer([RIGHT]) as server:
        project.run(server, temperature=0.5)
    bare, helped = sorted(server.asked, key=lambda request: request.tools)
    names = [tool["function"]["name"] for tool in helped.body.pop("tools")]
    sentence = f" Use the tools {', '.join(names)} to check your template before you answer."
    assert sorted(names) == ["check_expression", "list_directives", "render_preview", "validate_template"]
    assert sentence in helped.prompt
    assert json.dumps(helped.body).replace(sentence, "") == json.dumps(bare.body)


def test_the_prompt_gives_names_and_first_values_but_no_checks_and_no_syntax(project):
    hidden = [{"context": {"name": "Hidden Bo"}, "assertions": [{"type": "renders_contains", "value": "Hidden Bo"}]}]
    fields = {"state": {"n": 21}, "computed": {"twice": "n() * 2"}, "handlers": ["save"], "hidden": hidden}
    project.cases(1, context={"name": "Zoë", "n": "shadowed"}, **fields)
    with ChatServer([RIGHT]) as server:
        project.run(server, mcp_delta=False)
    prompt = server.asked[0].prompt
    for told in ('"name": "Zoë"', 'Signals, with their first values:\n{\n  "n": 21', '"twice": 42', "exist: save"):
        assert told in prompt
    for withheld in ("Hidden Bo", "selector", "shadowed", "()", "{{", "@"):
        assert withheld not in prompt


def test_the_prompt_gives_a_functions_parameters_and_doc_but_not_its_code(project):
    functions = {"add": {"js": "(step, times) => n.set(n() + step)", "doc": "counts on"}, "zero": {"js": "() => 0"}}
    with ChatServer([RIGHT]) as server:
        for fields in ({}, {"functions": functions}):
            project.cases(1, state={"n": 1}, **fields)
            project.run(server, mcp_delta=False)
    without, given = (request.prompt for request in server.asked)
    assert without.endswith('Signals, with their first values:\n{\n  "n": 1\n}')
    assert given == f"{without}\n\nFunctions, which already exist:\n  add(step, times): counts on\n  zero()"


def test_a_prompt_full_of_template_syntax_reaches_the_model_unchanged(project):
    text = "{{ x }} {# ${y} %s {0} \\1 {name}"
    project.cases(1, prompt=text)
    with ChatServer([RIGHT]) as server:
        project.run(server)
    assert [text in request.prompt for request in server.asked] == [True, True]


def test_tools_really_run_and_each_turn_goes_back_as_it_came(project):
    # The server answers 400 unless the signature that it put in each turn comes back.
    calls = [("render_preview", {"template": RIGHT, "context": {"name": "Ada"}}), ("no_such_tool", {})]
    result, asked = with_tools(project, validate(VUE), Say(calls=calls), RIGHT)
    invalid, preview, unknown = asked[-1].results
    assert invalid.startswith("INVALID")
    assert preview == "<p>Ada</p>"
    assert "no such tool" in unknown
    assert (result.outcome, result.score.drift, result.first_draft_drift) == ("pass", [], ["vue"])


def test_an_answer_given_at_once_is_its_own_first_draft(project):
    result, _ = with_tools(project, VUE)
    assert result.first_draft_drift == result.score.drift == ["vue"]


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<think>hm</think>My draft:\n```html\n{VUE}\n```\nLet me check it.\n[{CALL}]",
        json.dumps(
            {"type": "function", "function": {"name": "validate_template", "arguments": json.dumps({"template": VUE})}}
        ),
        json.dumps({"name": "validate_template", "parameters": {"template": VUE + "\n"}}).replace("\\n", "\n"),
        json.dumps({"tool": "validate_template", "input": {"template": VUE}}),
        f"<function=validate_template>{json.dumps({'template': VUE})}</function>",
        f"<function=validate_template>\n<parameter=template>\n{VUE}\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_a_call_written_as_text_is_run_and_counted(project, text):
    with ChatServer(lambda request: text if request.tools and not request.results else RIGHT) as server:
        finished = project.run(server)
    assert "INVALID" in server.asked[-1].results[0]
    assert outcomes(finished) == ["pass", "pass"]
    assert finished.results[1].first_draft_drift == ["vue"]
    assert summarize(finished).runs[1].tool_use.recovered_calls == 1


@pytest.mark.parametrize(
    "text",
    [
        f"<think>I could send {CALL}</think>{RIGHT}",
        f"I sent <function=list_directives></function>, then:\n```html\n{RIGHT}\n```",
        f"I sent {CALL} and mended it:\n```html\n{RIGHT}\n```",
        f'```html\n{RIGHT}\n```\nwith data such as {{"name": "Ada", "parameters": {{}}}}',
    ],
)
def test_a_call_that_is_only_talked_about_is_not_run(project, text):
    result, asked = with_tools(project, text)
    assert (result.outcome, len(asked), result.exchanges[0].results) == ("pass", 1, ())


@pytest.mark.parametrize(
    ("turn", "reason"),
    [
        (Say(RIGHT, stop="length"), "Raise --max-tokens"),
        (Say(CALL, stop="length"), "truncated"),
        (Say(calls=[("list_directives", {})], stop="length"), "truncated"),
        (Say(RIGHT, stop="refusal"), "refused"),
        (Say(calls=[("validate_template", '{"template": ')]), "malformed tool call"),
        (Say('{"name": "validate_template", "arguments": {"template": "<p class="a">{{ name }}</p>"}}'), "malformed"),
    ],
)
def test_a_turn_that_is_not_whole_fails_at_generate_and_runs_no_call(project, turn, reason):
    result, asked = with_tools(project, turn)
    assert (result.score.failed_at, len(asked), result.exchanges[0].results) == ("generate", 1, ())
    assert reason in result.score.reason


def test_running_out_of_tool_rounds_names_the_flag_and_raising_it_goes_on(project):
    with ChatServer(lambda request: validate(VUE) if request.tools and len(request.results) < 3 else RIGHT) as server:
        stopped = project.run(server, max_tool_rounds=2, run_dir="run").results[1]
        assert (stopped.score.failed_at, len(stopped.exchanges)) == ("generate", 3)
        assert "--max-tool-rounds" in stopped.score.reason
        assert outcomes(project.run(server, max_tool_rounds=3, run_dir="run")) == ["pass", "pass"]
        assert essentials(project.run(server, max_tool_rounds=2, run_dir="run").results[1]) == essentials(stopped)
    assert len(server.asked) == 1 + 4


def essentials(result):
    return result.score, [exchange.turn for exchange in result.exchanges]


def test_an_unknown_stop_reason_is_an_error_and_is_asked_again_next_time(project):
    with ChatServer([Say(RIGHT, stop="solar_flare"), RIGHT]) as server:
        assert "solar_flare" in project.run(server, mcp_delta=False).results[0].error
        assert outcomes(project.run(server, mcp_delta=False)) == ["pass"]


def test_a_paused_reply_is_sent_back_and_joined(project):
    turns = [{"text": "<p>{{ na", "stop": "paused"}, {"text": "me }}</p>"}]
    project.write({"paused.jsonl": {"id": "c00", "tools": False, "turns": turns}})
    assert project.run("replay:paused.jsonl", mcp_delta=False).results[0].score.template == RIGHT


def test_a_model_that_never_calls_a_tool_shows_no_tool_use(project):
    with ChatServer([RIGHT]) as server:
        assert summarize(project.run(server)).deltas[0].tools_used == 0


def test_a_first_prompt_that_does_not_fit_is_an_error(project):
    with OllamaServer([RIGHT]) as server:
        finished = project.run("ollama:m", ollama_url=server.url, num_ctx=150)
    assert outcomes(finished) == ["pass", "error"]
    assert "--num-ctx" in finished.results[1].error
    assert [request.body["options"]["num_ctx"] for request in server.requests if request.path == "/api/chat"] == [
        150
    ] * 2


def test_a_tool_loop_that_fills_the_window_fails_at_generate(project):
    with OllamaServer(lambda request: validate(RIGHT * 2000) if request.tools else RIGHT) as server:
        score = project.run("ollama:m", ollama_url=server.url, num_ctx=4096).results[1].score
    assert (score.failed_at, "--num-ctx" in score.reason) == ("generate", True)


def test_a_template_that_hangs_is_the_models_failure(project):
    loops = "".join(f'<template @for="{name} of rows; track {name}">' for name in "abcde")
    project.cases(1, context={"name": "Zoë", "rows": list(range(200))})
    with ChatServer([loops + "</template>" * 5]) as server:
        result = project.run(server, mcp_delta=False).results[0]
    assert (result.outcome, result.score.failed_at) == ("fail", "render")


def test_one_win_in_twenty_is_inconclusive(project):
    project.cases(20)
    with ChatServer(lambda request: careful(request) if "Case 1:" in request.prompt else RIGHT) as server:
        done = project.cli(server, "--out", "out.json")
    assert (done.returncode, "inconclusive" in done.stdout) == (0, True)
    assert project.json("out.json")["deltas"][0]["lift"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("provider", "service"),
    [
        ("anthropic", AnthropicServer),
        ("openai", OpenAIServer),
        ("google", GoogleServer),
        ("ollama", OllamaServer),
    ],
)
def test_each_providers_loop_survives_the_journal_and_its_length_stop_names_the_flag(
    project, provider, service, monkeypatch
):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "any")
    cut_off = Say(RIGHT, stop="length")
    with service([cut_off, validate(VUE), Raw(400, "down"), RIGHT]) as server:
        plan = {"options": {provider: {"base_url": server.url}}, "concurrency": 1}
        assert outcomes(project.run(f"{provider}:m", **plan)) == ["fail", "error"]
        bare, helped = project.run(f"{provider}:m", **plan).results
    assert "--max-tokens" in bare.score.reason
    assert helped.outcome == "pass"
    assert len(server.asked) == 4
