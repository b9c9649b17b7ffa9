"""JSON-RPC over a confined process's standard streams. Nothing that the process does can hold up the host."""

import time
from collections import deque
from itertools import count
from typing import Any

from bnevals_core.isolation.backend import Confined
from bnevals_core.suites.reading import MIB
from bnevals_core.support import jsontext
from bnevals_core.support.text import excerpt

# Room for the largest reply that can pass, fully escaped and repeated as structured content.
MAX_OUTPUT_BYTES = 16 * MIB
_METHOD_NOT_FOUND = -32601


class Flooded(Exception):
    """The server wrote more than any answer needs."""


class RpcError(Exception):
    """The server answered with a JSON-RPC error."""


class Connection:
    """One request at a time. Deadlines are on the monotonic clock.

    Besides the two errors above, a request raises `TimeoutError`, or `EOFError` once the server has gone.
    """

    def __init__(self, process: Confined) -> None:
        self.process = process
        self._stray = b""
        self._ids = count(1)
        self._lines: deque[bytes] = deque()
        self._unfinished = bytearray()
        self._received = 0

    def stray_output(self) -> str:
        """The last output since the latest answer that was no message. Logging there is a common mistake."""
        return excerpt((self._unfinished or self._stray).decode("utf-8", "replace").strip())

    def notify(self, method: str, deadline: float) -> None:
        """Send a notification."""
        self._send({"method": method}, deadline)

    def request(self, method: str, params: dict[str, Any], deadline: float) -> Any:
        """Send a request and return its result."""
        request_id = next(self._ids)
        self._received = 0
        self._send({"id": request_id, "method": method, "params": params}, deadline)
        while True:
            message = self._next_message(deadline)
            if "method" in message:
                self._answer(message, deadline)
            elif message.get("id") == request_id:
                self._stray = b""
                if message.get("error") is not None:
                    raise RpcError(f"JSON-RPC error {excerpt(jsontext.encode(message['error']).decode())}")
                return message.get("result")

    def _answer(self, message: dict[str, Any], deadline: float) -> None:
        """We offer servers nothing, but one that asks must hear so, or it would wait for ever."""
        if isinstance(message.get("id"), str | int):
            refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
            self._send({"id": message["id"], **({"result": {}} if message["method"] == "ping" else refusal)}, deadline)

    def _send(self, message: dict[str, Any], deadline: float) -> None:
        try:
            self.process.write(jsontext.encode({"jsonrpc": "2.0", **message}) + b"\n", _left(deadline))
        except TimeoutError:
            raise
        except OSError as error:
            raise EOFError from error

    def _next_message(self, deadline: float) -> dict[str, Any]:
        while True:
            while self._lines:
                _left(deadline)
                line = self._lines.popleft().strip()
                if message := _message(line):
                    return message
                self._stray = line or self._stray
            self._receive(deadline)

    def _receive(self, deadline: float) -> None:
        chunk = self.process.read(_left(deadline))
        if not chunk:
            raise EOFError
        self._received += len(chunk)
        self._unfinished += chunk
        if max(self._received, len(self._unfinished)) > MAX_OUTPUT_BYTES:
            raise Flooded
        if b"\n" in chunk:
            *lines, rest = bytes(self._unfinished).split(b"\n")
            self._lines.extend(filter(None, lines))
            self._unfinished = bytearray(rest)


def _message(line: bytes) -> dict[str, Any] | None:
    """A line of a JSON log may have an `id` or a `method` too, so only `jsonrpc` marks a message."""
    try:
        value = jsontext.parse(line.decode("utf-8", "replace")) if line.startswith(b"{") else {}
    except ValueError:
        return None
    return value if value.get("jsonrpc") == "2.0" else None


def _left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left
