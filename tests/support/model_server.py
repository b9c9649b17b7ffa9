"""A scriptable model server on loopback. The dialects are in `strict_servers.py` and `cloud_servers.py`.

    with ChatServer(["<p>hi</p>"]) as server:
        bn_evals("--models", f"openaiCompatible:m@{server.url}", ...)
        server.asked    # the requests that reached the model

A script is a list of steps, of which the last repeats, or a function from a `Request` to a step. The function runs
on the request's own thread, so it may sleep or wait. A step is a string, a `Say`, a `Raw` or `HANG_UP`.
"""

import json
import threading
from dataclasses import dataclass, field

from bnevals_core.testing import loopback
from bnevals_core.testing.loopback import HANG_UP as HANG_UP
from bnevals_core.testing.loopback import Raw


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
class Request(loopback.Request):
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

    def __init__(self, script=("<p>ok</p>",), *, models=("m",), key=None, routes=None):
        super().__init__(lambda request: self.respond(Request(**vars(request))))
        self.script, self.models, self.key, self.routes = script, list(models), key, routes or {}
        self.asked = []
        self.issued = []
        self._lock = threading.Lock()
        self.url = self.root + self.prefix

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
        step = Say(step) if isinstance(step, str) else step
        return Raw(200, self.say(step, request, number)) if isinstance(step, Say) else step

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


def _mended(value):
    return json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _well_formed(value):
    return _mended(value) == json.dumps(value, ensure_ascii=False)
