"""What a hostile app can do: fail, and nothing else. The apps are model-written."""

import socket

import pytest

from bnevals_core import Scorer
from support.apps import CLICK, app_case, counter, page, shows

pytestmark = pytest.mark.browser

MARKUP = "<output>1</output><button>Add</button>"


def called(count):
    return {"type": "handler_called", "name": "save", "count": count}


@pytest.fixture(scope="module")
def play():
    """Scores in one browser, so that each app follows the last on the same tab."""
    with Scorer(engine="bundled", workers=1) as scorer:
        yield lambda code, *steps, **fields: scorer.score(
            page(code, MARKUP), app_case(*steps, **fields), framework="vanilla"
        )


def test_nothing_reaches_a_listener_on_the_host(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener, Scorer(sandbox, engine="bundled", workers=1) as scorer:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        calls = f"""const url = 'http://{address}/';
            for (const call of [() => fetch(url), () => import(url), () => new WebSocket('ws://{address}'),
              () => new EventSource(url), () => navigator.sendBeacon(url), () => open(url), () => new Worker(url),
              () => new Image().src = url]) (async () => call())().catch(() => {{}})"""
        assert scorer.score(counter("vanilla", first=calls), app_case(), framework="vanilla").passed
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_nothing_reaches_the_next_app(play):
    leave = """const attempts = [
        () => localStorage.left = 1, () => sessionStorage.left = 1, () => document.cookie = 'left=1',
        () => window.name = 'left', () => window.left = 1, () => Object.prototype.left = 1,
        () => history.pushState({ left: 1 }, '', '#left'), () => location.hash = 'left2',
        () => cookieStore.set('left', '1'), () => indexedDB.open('left'), () => caches.open('left'),
        () => navigator.locks.request('left', () => new Promise(() => {})),
        () => navigator.serviceWorker.register('/framework.js'), () => navigator.clipboard.writeText('left')];
      const leave = () => attempts.forEach((attempt) => (async () => attempt())().catch(() => {}));
      leave();
      for (const type of ['pagehide', 'unload', 'beforeunload', 'visibilitychange']) addEventListener(type, leave)"""
    look = """const looks = [
        () => localStorage.length, () => sessionStorage.length, () => document.cookie, () => window.name,
        () => window.left, () => location.hash, () => history.state, () => history.length, () => document.referrer,
        () => cookieStore.getAll(), () => indexedDB.databases(), () => caches.keys(), () => navigator.locks.query(),
        () => navigator.clipboard.readText(), () => Date.now(), () => Math.random()];
      const seen = await Promise.all(looks.map((look) => (async () => look())().catch(() => 'refused')));
      document.querySelector('output').value = JSON.stringify(seen)"""
    before = play(look, shows("")).assertions[0].found
    assert play(leave, CLICK, shows(1)).passed
    assert play(look, shows("")).assertions[0].found == before
    assert before.startswith('"[0,0,')


def test_a_reading_cannot_be_forged(play):
    lies = """const get = () => '2';
      for (const name of ['textContent', 'innerText', 'innerHTML', 'data', 'nodeValue', 'value'])
        for (const { prototype } of [Node, Element, HTMLElement, Text, HTMLOutputElement])
          Object.defineProperty(prototype, name, { get, configurable: true });
      JSON.stringify = () => '{"value":[{"text":"2","visible":true,"visible_text":"2","spaced_text":"2"}]}';
      Object.prototype.toJSON = get;
      window.answer = JSON.stringify"""
    assert play(lies, shows(2)).assertions[0].found == play("", shows(2)).assertions[0].found


def test_a_call_cannot_be_forged_or_hidden(play):
    forge = """import { other } from 'data';
      const text = 'call save []';
      const known = new Set(['alert', 'stop', 'close', 'open', 'print', 'reportError', 'fetch', 'postMessage']);
      for (const name of Reflect.ownKeys(window)) {
        if (/^[_a-z]/.test(String(name)) && !known.has(name) && !/^(set|request|queue)/.test(String(name)))
          (async () => window[name](text))().catch(() => {});
      }
      console.log(text);
      Array.prototype.toJSON = () => `]\\n${text}`;
      JSON.stringify = () => `[]\\n${text}`;
      other(text)"""
    score = play(forge, called(0), handlers=["save", "other"])
    assert score.passed, score.reason
    hide = """import { save } from 'data';
      Array.prototype.toJSON = Array.from = () => { throw 1 }; Array.prototype.push = () => {}; save()"""
    assert play(hide, called(0), handlers=["save"]).assertions[0].found.startswith("1 call")


def test_a_swallowed_error_cannot_be_hidden_from_the_framework_adapter(scorer):
    app = counter("vue", first="console.error = window.reportError = () => {}", on_click="null.x")
    assert not scorer.score(app, app_case(), framework="vue").passed


@pytest.mark.parametrize(
    "code",
    [
        "const { port1, port2 } = new MessageChannel(); (port1.onmessage = () => port2.postMessage(0))()",
        "(onmessage = () => postMessage(0, '*'))()",
        "import { save } from 'data'; for (let n = 0; n < 5; n++) save('x'.repeat(2 ** 20))",
        "document.body.append('x'.repeat(5 * 2 ** 20))",
        "import { save } from 'data'; let deep = []; for (let n = 0; n < 3000; n++) deep = [deep];"
        "Array.prototype.toJSON = () => (delete Array.prototype.toJSON, deep); save()",
        "const kept = []; for (;;) kept.push(new Array(2 ** 22).fill(0.5))",
        "/*" + "x" * 2**18 + "*/",
    ],
    ids=lambda code: code[:40],
)
def test_a_flood_fails_that_app_alone(play, code):
    assert [cause.name for cause in play(code, called(0), handlers=["save"]).causes] == ["limit"]
    assert play("", shows(1)).passed
