"""An HTTP server on this machine that answers as a function tells it to."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass
class Received:
    """What came in. Header names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]
    body: Any


@dataclass
class Raw:
    """A response exactly as given. The body is JSON data, a string or bytes."""

    status: int
    body: object = ""
    headers: Mapping[str, object] = field(default_factory=dict)


@dataclass
class Streamed(Raw):
    """A response whose body is an iterable of strings or bytes, each sent as it comes. `HANG_UP` among them cuts it."""

    body: Iterable[object] = ()


HANG_UP = Raw(0)
"""Close the connection without an answer."""


class Loopback(ThreadingHTTPServer):
    """Serves at `root` inside a `with` block. `respond` runs on the request's own thread, so it may wait."""

    request_queue_size = 256

    def __init__(self, respond: Callable[[Received], Raw]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = respond
        self.requests: list[Received] = []
        self.root = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Loopback

    def do_GET(self) -> None:
        length = int(self.headers.get("content-length", 0))
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.command, self.path, headers, json.loads(content.decode("utf-8") or "null"))
        self.server.requests.append(request)
        raw = self.server.answer(request)
        if raw is HANG_UP:
            raise ConnectionError
        if isinstance(raw, Streamed):
            self._start(raw, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
            for piece in raw.body:
                if not isinstance(piece, str | bytes):
                    raise ConnectionError
                if data := piece.encode("utf-8") if isinstance(piece, str) else piece:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
            return
        body, kind = (
            (raw.body, "text/html") if isinstance(raw.body, str | bytes) else (json.dumps(raw.body), "application/json")
        )
        data = body.encode("utf-8") if isinstance(body, str) else body
        self._start(raw, {"content-type": kind, "content-length": len(data)})
        self.wfile.write(data)

    do_POST = do_GET

    def _start(self, raw: Raw, usual: Mapping[str, object]) -> None:
        self.send_response(raw.status)
        for name, value in {**usual, **raw.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def handle(self) -> None:
        # A client that timed out, or was killed, is what some tests are about.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass
