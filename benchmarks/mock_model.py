"""A Chat Completions server on loopback that answers the workload. Prints its port. Models named slow-* take 250 ms."""

import asyncio
import json
import re
from contextlib import suppress

from benchmarks.workload import item

SLOW_SECONDS = 0.25
MODELS = ["mock", "slow-a", "slow-b", "slow-c"]


async def _answer(body: bytes) -> object:
    if not body:
        return {"object": "list", "data": [{"id": name, "object": "model"} for name in MODELS]}
    model = json.loads(body)["model"]
    if model.startswith("slow"):
        await asyncio.sleep(SLOW_SECONDS)
    task = re.search(rb"Task (\d+):", body)
    message = {"role": "assistant", "content": f"```html\n{item(int(task[1]) if task else 0).template}\n```"}
    return {
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": len(body) // 4, "completion_tokens": 50, "total_tokens": len(body) // 4 + 50},
    }


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # As little HTTP as will do, since the mock shares the machine with what is being timed.
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            length = re.search(rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
            body = json.dumps(await _answer(await reader.readexactly(int(length[1])) if length else b"")).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
            )
    writer.close()


async def _main() -> None:
    server = await asyncio.start_server(_serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
