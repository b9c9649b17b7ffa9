"""A running container, spoken to over the one connection that carries its three streams."""

import socket
import struct
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from docker import APIClient
from docker.errors import DockerException

from bnevals_core.isolation.backend import STDERR_LIMIT
from bnevals_core.isolation.docker.client import remove

_HEADER = struct.Struct(">BxxxL")
_STDOUT = 1
_LEAST_WAIT = 0.001


class Attached:
    """A `Confined`. Attach before the container starts, so that nothing it says is missed."""

    def __init__(self, api: APIClient, name: str) -> None:
        self._api, self._name = api, name
        # The SDK's `attach_socket` gives a read-only file, and no way to close what lies under it.
        self._response = api.post(
            f"{api.base_url}/v{api.api_version}/containers/{name}/attach",
            params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1},
            headers={"Connection": "Upgrade", "Upgrade": "tcp"},
            stream=True,
            timeout=api.timeout,
        )
        if self._response.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
            self._response.close()
            raise DockerException(f"the engine would not attach to it (HTTP {self._response.status_code})")
        connection: Any = self._response.raw.connection
        self._socket: socket.socket = connection.sock
        self._frames, self._stdout, self._stderr = bytearray(), bytearray(), bytearray()
        self._buffer = memoryview(bytearray(2**17))
        self._ended = self._killed = False
        self._writing, self._reading, self._killing = threading.Lock(), threading.Lock(), threading.Lock()

    def write(self, data: bytes, timeout: float) -> None:
        with self._writing:
            if self._ended:
                raise BrokenPipeError("The sandbox has ended.")
            self._socket.settimeout(max(timeout, _LEAST_WAIT))
            try:
                self._socket.sendall(data)
            except OSError:
                raise
            except Exception as error:  # Windows pipes and SSH channels have errors of their own.
                raise BrokenPipeError(str(error)) from error

    def read(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        with self._reading:
            while not self._stdout and not self._ended:
                self._receive(deadline - time.monotonic())
                if not self._stdout and not self._ended and time.monotonic() > deadline:
                    raise TimeoutError("The sandbox does not answer.")
            said = bytes(self._stdout)
            self._stdout.clear()
            return said

    def stderr(self) -> str:
        if self._reading.acquire(blocking=False):
            try:
                if not self._ended:
                    self._receive(0)
            finally:
                self._reading.release()
        return self._stderr.decode("utf-8", "replace")

    def kill(self) -> None:
        with self._killing:
            if self._killed:
                return
            self._killed = self._ended = True
            # First, since the engine does not finish with a container whose output is waiting to be read.
            with suppress(Exception):
                self._socket.shutdown(socket.SHUT_RDWR)
            remove(self._api, self._name)
            with self._writing, self._reading:
                self._response.close()
                self._socket.close()

    def _receive(self, timeout: float) -> None:
        try:
            self._socket.settimeout(max(timeout, _LEAST_WAIT))
            # On a Windows pipe only recv_into keeps the time-out. An SSH channel has only recv.
            if hasattr(self._socket, "recv_into"):
                data = bytes(self._buffer[: self._socket.recv_into(self._buffer)])
            else:
                data = self._socket.recv(len(self._buffer))
        except TimeoutError:
            return
        except Exception:  # However the connection broke, the container is lost to us.
            data = b""
        if not data:
            self._ended = True
        self._frames += data
        while len(self._frames) >= _HEADER.size:
            stream, size = _HEADER.unpack_from(self._frames)
            end = _HEADER.size + size
            if len(self._frames) < end:
                break
            (self._stdout if stream == _STDOUT else self._stderr).extend(self._frames[_HEADER.size : end])
            del self._frames[:end]
        del self._stderr[:-STDERR_LIMIT]
