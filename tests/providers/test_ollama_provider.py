"""The `ollama` provider against a strict server, and against answers recorded from Ollama 0.24."""

import json
from pathlib import Path

import pytest

from bnevals_core import FinalError, ModelUnavailableError, TemporaryError
from bnevals_core.plugins import loader
from support.provider_session import CALL, Session, answers, one_turn, preflight
from support.strict_servers import OllamaServer, Raw, Say

LINES = (Path(__file__).parents[1] / "data/ollama-exchanges.jsonl").read_text(encoding="utf-8").splitlines()
RECORDED = {row["label"]: Raw(row["status"], row["response"]) for row in map(json.loads, LINES)}


@pytest.mark.parametrize(
    ("label", "stop", "calls", "tokens"),
    [
        ("native zero-shot", "length", [], 60),
        ("native call", "end", [CALL], 39),
        ("native after result", "end", [], 5),
        ("native call cut off", "length", [], 16),
        ("native call to a tool not offered", "malformed_call", [], 39),
        ("v1 call", "end", [CALL], 39),
        ("v1 after result", "end", [], 5),
    ],
)
def test_recorded_answers(label, stop, calls, tokens):
    turn = one_turn("ollama" if label.startswith("native") else "openaiCompatible", RECORDED[label])
    assert [(call.name, call.arguments) for call in turn.tool_calls] == calls
    assert (turn.stop, turn.usage.output_tokens, turn.model) == (stop, tokens, "smollm2-tools")


def test_a_recorded_rejection_is_final():
    with pytest.raises(FinalError, match="closing"):
        one_turn("ollama", RECORDED["native string arguments"])


@pytest.mark.parametrize("model", ["Qwen", "qwen:latest", "library/qwen", "CODER:7B"])
def test_names_match_as_ollama_matches_them(model):
    info = preflight("ollama", model=model, models=["qwen", "Coder:7b"])
    assert (info.digest, info.details["quantization_level"]) == (OllamaServer.digest, "Q8_0")


@pytest.mark.parametrize("model", ["coder", "coder:32b"])
def test_another_tag_will_not_do(model):
    with pytest.raises(ModelUnavailableError, match=f"ollama pull {model}$"):
        preflight("ollama", model=model, models=["coder:7b"])


def test_lack_of_tool_support_is_reported():
    assert not preflight("ollama", capabilities=["completion"]).supports_tools


@pytest.mark.parametrize(
    ("server", "options", "complaint"),
    [
        ({"window": 8192}, {"num_ctx": 8193}, "at most 8192"),
        ({"capabilities": ["embedding"]}, {}, "does not write text"),
        ({}, {"think": True}, "cannot think"),
    ],
)
def test_what_ollama_would_ignore_is_refused(server, options, complaint):
    with pytest.raises(ModelUnavailableError, match=complaint):
        preflight("ollama", options=options, **server)


@pytest.mark.parametrize(("limit", "given", "sent"), [(131072, None, 32768), (8192, None, 8192), (8192, 2048, 2048)])
def test_both_arms_send_the_same_explicit_window(limit, given, sent):
    with OllamaServer() as server, Session("ollama", server.url, num_ctx=given) as session:
        server.window = limit
        session.ask(tools=())
        session.ask()
    assert [request.body["options"]["num_ctx"] for request in server.asked] == [sent, sent]


def test_an_old_ollama_is_stopped_only_where_it_could_have_cut_the_conversation():
    with OllamaServer() as server, Session("ollama", server.url, num_ctx=2000) as session:
        server.version = "0.9.6"
        session.ask()
        assert [request.path for request in server.requests] == ["/api/tags", "/api/show", "/api/chat"]
        with pytest.raises(ModelUnavailableError, match=r"Update it to 0\.12\.6"):
            session.ask(prompt="x" * 2000)


def test_a_call_needs_no_content_and_no_id():
    said = {"message": {"tool_calls": [{"function": {"name": CALL[0], "arguments": CALL[1]}}]}}
    assert [(call.name, call.arguments) for call in one_turn("ollama", Raw(200, said)).tool_calls] == [CALL]


def test_a_full_window_is_told_from_the_token_limit():
    full = Say("<p", stop="length", input_tokens=400, output_tokens=112)
    with OllamaServer([full, Say(calls=[CALL]), full]) as server, Session("ollama", server.url, num_ctx=512) as session:
        rambling, turn = session.ask(), session.ask()
        stopped = [rambling, session.ask(turn, answers(turn)), session.ask(turn, answers(turn, "x" * 4000))]
    assert [turn.stop for turn in stopped] == ["length", "context", "context"]
    assert [turn.to_raise for turn in stopped] == ["--num-ctx"] * 3


def test_a_call_that_ollama_cannot_parse_is_the_models_failure():
    assert one_turn("ollama", Raw(500, {"error": "error parsing tool call: raw='{'"})).stop == "malformed_call"


def test_an_empty_answer_is_no_vanished_call():
    assert one_turn("ollama", Say(output_tokens=1)).stop == "end"


def test_an_answer_that_only_loaded_the_model_is_asked_again():
    with pytest.raises(TemporaryError):
        one_turn("ollama", Say(stop="load"))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (":11500", "http://127.0.0.1:11500"),
        ("[::1]", "http://[::1]:11434"),
        ("0.0.0.0", "http://0.0.0.0:11434"),
        ("::", "http://[::]:11434"),
        ("::1", "http://[::1]:11434"),
        (' "box:1" ', "http://box:1"),
        ("'http://box'", "http://box"),
        ("0.0.0.0:1/", "http://0.0.0.0:1"),
        ("https://box/ollama/v1/", "https://box/ollama"),
        ("http://api", "http://api"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert loader.provider("ollama").Options().base_url == url


def test_doctor_is_told_what_the_server_has():
    with OllamaServer(models=["b:7b", "a"]) as server, Session("ollama", server.url, model="") as session:
        assert session.runner.run(session.provider.describe_server()) == f"{server.url} has a:latest, b:7b"


def test_the_address_that_a_server_listens_on_reaches_it():
    with OllamaServer() as server, Session("ollama", f"0.0.0.0:{server.server_port}") as session:
        session.ask()
    assert server.asked[0].headers["host"] == f"127.0.0.1:{server.server_port}"


def test_gpt_oss_takes_a_level_of_thinking_and_cannot_be_told_not_to():
    shown = Raw(200, {"capabilities": ["completion", "thinking"], "model_info": {"general.architecture": "gptoss"}})
    with pytest.raises(ModelUnavailableError, match=r"--option ollama\.think=low"):
        preflight("ollama", options={"think": "false"}, routes={"/api/show": shown})
    with OllamaServer(routes={"/api/show": shown}) as server, Session("ollama", server.url, think="low") as session:
        session.ask(tools=())
    assert server.asked[0].body["think"] == "low"


@pytest.mark.parametrize(
    ("model", "shown", "local"),
    [
        ("m", {}, True),
        ("cloudy:7b", {}, True),
        ("gpt-oss:120b-cloud", {}, False),
        ("glm:cloud", {}, False),
        ("copy", {"remote_host": "https://ollama.com:443"}, False),
    ],
)
def test_a_cloud_model_is_not_free(model, shown, local):
    routes = {"/api/show": Raw(200, shown)}
    with OllamaServer(models=[model], routes=routes) as server, Session("ollama", server.url, model=model) as session:
        session.preflight()
    assert session.provider.is_free is local
    assert session.provider.shares_hardware is local
