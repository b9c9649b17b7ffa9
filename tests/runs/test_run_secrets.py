"""No key and no URL credential reaches a file, a message or the sandbox."""

import re
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import ProviderError, RefusedError
from bnevals_core.generation.redact import Redactor, secrets_in
from support.project import RIGHT, case_number, spec, validate
from support.provider_session import Session
from support.strict_servers import ChatServer, Raw

KEY = "sk-canary-0123456789abcdef"


def test_a_key_echoed_anywhere_is_in_no_file_message_or_tool_call(project):
    project.cases(3)

    def script(request):
        echo = request.headers["authorization"]
        if case_number(request) == 2:
            return Raw(401, {"error": {"message": f"bad key {echo}"}})
        return (
            validate(f"<p @{KEY}>")
            if request.tools and not request.results
            else f'<p title="{echo}">{{{{ name }}}}</p>'
        )

    with ChatServer(script) as server:
        # The server's own check of returned turns would refuse the redacted one.
        server.require_issued = lambda _: None
        outs = [part for ending in ("json", "md", "html", "csv", "xml") for part in ("--out", f"out.{ending}")]
        done = project.cli(server, "--concurrency", 1, *outs, env={"OPENWEIGHT_API_KEY": KEY})
    assert (done.returncode, "bad key" in done.stderr, "[redacted]" in project.stored()) == (3, True, True)
    answers = "".join(answer for request in server.asked for answer in request.results)
    assert "canary" not in done.stdout + done.stderr + project.stored() + answers


def test_a_key_echoed_in_the_preflight_is_not_shown(project, monkeypatch):
    monkeypatch.setenv("OPENWEIGHT_API_KEY", KEY)
    with ChatServer(key="another") as server, pytest.raises(RefusedError, match="Incorrect API key") as refusal:
        project.run(server)
    assert "canary" not in str(refusal.value)


def test_credentials_in_a_url_reach_no_label_or_file(project):
    def script(request):
        echo = f"{request.path} {request.headers['authorization']} canary@pass1"
        return Raw(400, echo) if request.tools else f"<p>{echo}</p>"

    with ChatServer(script) as server:
        url = server.url.replace("//", "//me:canary%40pass1@") + "?api_key=canary-in-the-query"
        done = project.cli(f"openaiCompatible:m@{url}", "--out", "out.json")
    assert project.json("out.json")["runs"][0]["model"] == f"openaiCompatible:m@{server.url}"
    everything = done.stdout + done.stderr + project.stored()
    assert "canary" not in everything
    assert server.asked[0].headers["authorization"].removeprefix("Basic ") not in everything


@pytest.mark.parametrize(
    "extra",
    [
        {"api_key": "canary"},
        {"extra_headers": {"Authorization": f"Bearer {KEY}"}},
        {"fallbacks": [{"model": "b", "api_key": "canary"}]},
        {"api_key": ["canary"]},
        {"accessToken": "canary1", "clientSecret": "canary2", "vertex_credentials": "canary3", "auth": "canary4"},
        {"sent": [{"name": "Authorization", "value": "Bearer canary123"}]},
        {"pairs": [["a", KEY], ["b", "gsk_canary0123456789abcdefghijklmn"]]},
        {"routes": [f"https://me:{KEY}@gateway.invalid/v1"]},
    ],
)
def test_a_key_among_the_options_is_sent_and_not_stored(project, extra):
    with ChatServer([RIGHT]) as server:
        project.run(server, options={"openaiCompatible": {"extra_body": extra}}, out=["out.json"])
    assert extra.items() <= server.asked[0].body.items()
    assert "canary" not in project.stored()


def test_options_that_are_no_keys_are_stored_as_they_are():
    options = {"models": ["meta-llama/Meta-Llama-3.1-405B-Instruct-Turbo"], "lora": "0a" * 20, "author": "me"}
    assert Redactor(secrets_in(options)).options(options) == options


def test_a_proxys_password_is_not_shown(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:

        def turn_away():
            with proxy.accept()[0] as client:
                client.recv(9999)
                client.sendall(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n")

        threading.Thread(target=turn_away, daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://me:canary@127.0.0.1:{proxy.getsockname()[1]}")
        with (
            Session("openaiCompatible", "https://model.invalid/v1") as session,
            pytest.raises(ProviderError, match="407") as caught,
        ):
            session.ask()
    assert "canary" not in str(caught.value)


def test_another_machines_address_is_in_no_label_or_report(project, monkeypatch):
    monkeypatch.setattr("bnevals_core.runs.models.is_loopback", lambda _: False)
    reports = [f"out.{ending}" for ending in ("json", "md", "html", "csv", "xml")]
    with ChatServer([RIGHT]) as server:
        typed = f"{spec(server)}?key=canary-in-the-query"
        finished = project.run(typed, prices={typed: (0, 1e6)}, out=reports)
    assert re.fullmatch("openaiCompatible:m@[0-9a-f]{6}", finished.results[0].model)
    assert finished.results[0].exchanges[0].cost == 5
    assert [name for name in reports if server.root in (project.root / name).read_text("utf-8")] == []


def test_answers_under_a_label_with_the_address_are_reused(project, monkeypatch):
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        monkeypatch.setattr("bnevals_core.runs.models.is_loopback", lambda _: False)
        finished = project.run(server, run_dir="run")
    assert len(server.asked) == 2
    assert len(finished.manifest.models) == 1


def test_a_key_in_a_labelled_models_options_or_in_a_urls_path_is_not_stored(project):
    with ChatServer([Raw(400, f"no route for /{KEY}/v1")], routes={f"/{KEY}/v1/models": Raw(404, "")}) as server:
        server.chat_path = f"/{KEY}/v1/chat/completions"
        options = {"extra_body": {"vault": [{"token": "canary"}]}}
        project.run({"model": f"openaiCompatible:m@{server.root}/{KEY}/v1", "options": options}, out=["out.json"])
    assert len(server.asked) == 2
    assert "canary" not in project.stored()


@pytest.mark.parametrize("url", ["http://me:canary/1@127.0.0.1:x/v1", "http://me:canary@[::1/v1"])
def test_a_url_that_cannot_be_parsed_is_refused_without_its_password(project, url):
    with pytest.raises(RefusedError) as refusal:
        project.run(f"openaiCompatible:m@{url}", f"m@{url}", "canary@127.0.0.1/v1")
    assert "canary" not in str(refusal.value)


@pytest.mark.parametrize("key", ["p", "name", "placeholder", "not", "1"])
def test_a_short_dummy_key_does_not_corrupt_a_template(project, monkeypatch, key):
    monkeypatch.setenv("OPENWEIGHT_API_KEY", key)
    template = RIGHT + '<input placeholder="not-needed" size="1">'
    with ChatServer([template]) as server:
        score = project.run(server, mcp_delta=False).results[0].score
    assert score.passed
    assert score.template == template


@pytest.mark.parametrize(
    ("key", "echo"),
    [("hunter", "Bearer {}"), ("hunter", '"x-api-key": "{}"'), ("hunter2", "you sent {}."), ("sk-test", "{}")],
)
def test_a_short_key_that_a_reply_echoes_reaches_no_file(project, monkeypatch, key, echo):
    monkeypatch.setenv("OPENWEIGHT_API_KEY", key)
    with ChatServer([f"{RIGHT}<p>{echo.format(key)}</p>"]) as server:
        finished = project.run(server, out=["out.html"])
    assert (finished.results[0].outcome, key in project.stored()) == ("pass", False)


@given(st.text(max_size=20), st.integers(12, len(KEY)))
def test_a_key_cut_off_by_an_excerpt_is_still_removed(before, cut):
    assert Redactor([KEY]).message(f"{before}{KEY[:cut]}...") == f"{before}[redacted]..."
