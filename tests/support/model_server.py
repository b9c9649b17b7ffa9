"""A scriptable model server on loopback. The dialects are in `strict_servers.py` and `cloud_servers.py`.

    with ChatServer(["<p>hi</p>"]) as server:
        bn_evals("--models", f"openaiCompatible:m@{server.url}", ...)
        server.asked    # the requests that reached the model

A script is a list of steps, of which the last repeats, or a function from a `Request` to a step. The function runs
on the request's own thread, so it may sleep or wait. A step is a string, a `Say`, a `Raw`, a `Streamed`, `HANG_UP`,
or a stream that goes wrong: `Cut`, `Silence`, `Trickle`, `Slow` or `Broken`. A `Say` is streamed if the request asks.
"""

import json
import threading
import time
from dataclasses import dataclass, field

from bnevals_core.testing import loopback
from bnevals_core.testing.loopback import HANG_UP as HANG_UP
from bnevals_core.testing.loopback import Raw, Streamed


@dataclass
class Say:
    """A turn of the model's. `calls` holds (name, arguments). `stop` is "length", "refusal" or a dialect's own word."""

    text: str = ""
    calls: list = field(default_factory=list)
    stop: str | None = None
    input_tokens: int = 10
    output_tokens: int = 5
    model: str | None = None


@dataclass
class Cut:
    """The first half of a turn's events, and then the connection drops. With `clean`, the response ends properly."""

    say: Say | str = "<p>half of an answer</p>"
    clean: bool = False

    def spoil(self, events, server):
        yield from events[: len(events) // 2]
        if not self.clean:
            yield HANG_UP


@dataclass
class Silence:
    """The first half of a turn's events, and then nothing until the server is closed."""

    say: Say | str = "<p>half of an answer</p>"

    def spoil(self, events, server):
        yield from events[: len(events) // 2]
        server.closed.wait(120)


@dataclass
class Trickle:
    """The first half of a turn's events, and then `piece` without end."""

    say: Say | str = "<p>half of an answer</p>"
    piece: str = "\n"
    pause: float = 0.01

    def spoil(self, events, server):
        yield from events[: len(events) // 2]
        while not server.closed.wait(self.pause):
            yield self.piece


@dataclass
class Slow:
    """A whole turn, with a pause before each event."""

    say: Say | str
    pause: float

    def spoil(self, events, server):
        for event in events:
            time.sleep(self.pause)
            yield event


@dataclass
class Broken:
    """The first half of a turn's events, and then an error in the stream."""

    message: str
    say: Say | str = "<p>half of an answer</p>"
    code: str | int | None = None

    def spoil(self, events, server):
        yield from events[: len(events) // 2]
        yield server.frame(server.error(self.message, self.code))


@dataclass
class Request(loopback.Received):
    """What came in. `prompt` and `results` are filled in once the dialect has accepted it."""

    prompt: str = ""
    results: list = field(default_factory=list)
    """The text of every tool result, and of every user message after the first."""

    @property
    def tools(self):
        return bool(self.body.get("tools"))


class Rejected(Exception):
    """Raised by a dialect to answer with an error."""

    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status, self.code = status, code


def require(condition, message, status=400, code=None):
    if not condition:
        raise Rejected(message, status, code)


class ModelServer(loopback.Loopback):
    """`routes` maps a path to a `Raw` that replaces the dialect's own answer. `key`, if given, is demanded."""

    prefix = ""
    chat_path = ""
    stream_type = "text/event-stream"

    def __init__(self, script=("<p>ok</p>",), *, models=("m",), key=None, routes=None):
        super().__init__(lambda request: self.respond(Request(**vars(request))))
        self.script, self.models, self.key, self.routes = script, list(models), key, routes or {}
        self.asked = []
        self.issued = []
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self.url = self.root + self.prefix

    def __exit__(self, *_):
        self.closed.set()
        super().__exit__()

    def respond(self, request):
        path = request.path.partition("?")[0]
        if path in self.routes:
            return self.routes[path]
        try:
            # Quoting the key is what careless services do, and what must never reach a file.
            given = self.key_of(request)
            require(self.key in (None, given), f"Incorrect API key provided: {given}", 401, "authentication")
            if (request.method, path) != ("POST", self.chat_path):
                return Raw(200, self.look_up(path, request))
            require(request.headers.get("content-type") == "application/json", "expected application/json", 415)
            require(_well_formed(request.body), "The request body is not valid JSON: lone surrogate in string")
            self.check(request)
        except Rejected as rejection:
            return Raw(rejection.status, self.error(str(rejection), rejection.code))
        with self._lock:
            number = len(self.asked)
            self.asked.append(request)
        step = self.script(request) if callable(self.script) else self.script[min(number, len(self.script) - 1)]
        if isinstance(step, Raw):
            return step
        say = getattr(step, "say", step)
        body = self.say(Say(say) if isinstance(say, str) else say, request, number)
        if not request.body.get("stream"):
            return Raw(200, body)
        events = self.stream(body)
        pieces = step.spoil(events, self) if hasattr(step, "spoil") else ["".join(events)]
        return Streamed(200, pieces, {"content-type": self.stream_type})

    def stream(self, body):
        """The pieces in which the dialect streams what `say` returned."""
        return [self.frame(event) for event in self.events(body)]

    def frame(self, event):
        """One server-sent event."""
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = event.get("type") or event.get("event_type")
        return (f"event: {name}\n" if name else "") + f"data: {json.dumps(event)}\n\n"

    def issue(self, turn):
        """Remember a turn, so that `require_issued` knows it when it comes back."""
        self.issued.append(json.loads(_mended(turn)))
        return turn

    def require_issued(self, turn):
        require(turn in self.issued, "a turn of the model's was changed: its signature does not match")

    def key_of(self, request):
        return request.headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, message, code):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


def pieces(text):
    """`text` in at most four parts, as a stream would carry it."""
    size = len(text) // 4 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _mended(value):
    return json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _well_formed(value):
    return _mended(value) == json.dumps(value, ensure_ascii=False)
