"""A Chat Completions server on loopback that answers the workload. Prints its port. Models named slow-* take 250 ms."""

import asyncio
import json
import re
from contextlib import suppress

from benchmarks.workload import item

SLOW_SECONDS = 0.25
MODELS = ["mock", "slow-a", "slow-b", "slow-c"]


async def _answer(body: bytes) -> tuple[str, str]:
    """The content type and the body."""
    if not body:
        return "application/json", json.dumps({"data": [{"id": name, "object": "model"} for name in MODELS]})
    request = json.loads(body)
    model = request["model"]
    if model.startswith("slow"):
        await asyncio.sleep(SLOW_SECONDS)
    task = re.search(rb"Task (\d+):", body)
    message = {"role": "assistant", "content": f"```html\n{item(int(task[1]) if task else 0).template}\n```"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 50, "total_tokens": len(body) // 4 + 50}
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return "application/json", json.dumps({"model": model, "choices": [choice], "usage": usage})
    chunks = [
        {"model": model, "choices": [{"index": 0, "delta": message}]},
        {"model": model, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"model": model, "choices": [], "usage": usage},
    ]
    return "text/event-stream", "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # As little HTTP as will do, since the mock shares the machine with what is being timed.
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            length = re.search(rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
            kind, body = await _answer(await reader.readexactly(int(length[1])) if length else b"")
            writer.write(
                f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
    writer.close()


async def _main() -> None:
    server = await asyncio.start_server(_serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
