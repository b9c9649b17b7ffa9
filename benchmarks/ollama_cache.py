"""Measures how much of a run a real Ollama spends on reading prompts, for any bn-evals executable.

    python benchmarks/ollama_cache.py --model granite-tools --url http://127.0.0.1:11434 .venv/bin/bn-evals OTHER...

Each executable runs the demo's cases through a proxy on loopback, which notes the requests and Ollama's own timings.
Ollama counts a prompt's tokens whether or not it had them cached. So the tokens read are that count, less the share of
the request that the one before began with too. The least is what a cache that forgets nothing would leave to read.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import httpx


@dataclass
class Tally:
    """The chat requests of one run, and Ollama's seconds on them."""

    requests: list[tuple[str, int]] = field(default_factory=list)
    """The text of each, and its tokens."""
    reading: float = 0
    writing: float = 0

    def add(self, request: bytes, reply: bytes) -> None:
        body = json.loads(request)
        # As in a chat template, the tools come first.
        text = json.dumps([body.get("tools"), body["messages"]]).rstrip("]")
        last = json.loads(reply.splitlines()[-1])
        self.requests.append((text, last.get("prompt_eval_count", 0)))
        self.reading += last.get("prompt_eval_duration", 0) / 1e9
        self.writing += last.get("eval_duration", 0) / 1e9


def tokens_read(requests: list[tuple[str, int]]) -> float:
    """All of each request but the beginning that it shares with the one before."""
    return sum(
        tokens * (1 - len(os.path.commonprefix([last, text])) / len(text))  # noqa: RUF071 (these are not paths)
        for (last, _), (text, tokens) in pairwise([("", 0), *requests])
    )


def proxy(ollama: httpx.Client, tally: Tally) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = ollama.request(self.command, self.path, content=request)
            if self.path == "/api/chat":
                tally.add(request, reply.content)
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers.get("content-type", "application/json"))
            self.send_header("content-length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST

        def log_message(self, format: str, *args: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def measure(executable: Path, options: argparse.Namespace) -> str:
    """One row of the table."""
    tally = Tally()
    with (
        httpx.Client(base_url=options.url, timeout=None, trust_env=False) as ollama,
        proxy(ollama, tally) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # Unloading the model empties its cache, so that no run gains from the one before.
        ollama.post("/api/generate", json={"model": options.model, "keep_alive": 0}).raise_for_status()
        command = [str(executable.absolute()), "demo", f"--models=ollama:{options.model}", "--seed=1"]
        command += [f"--ollama-url=http://127.0.0.1:{server.server_port}", f"--case={options.case}", "--num-ctx=8192"]
        command += [f"--samples={options.samples}", f"--max-tokens={options.max_tokens}", "--max-tool-rounds=3"]
        command += [f"--option=ollama.num_thread={options.threads}"] if options.threads else []
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
        seconds = time.perf_counter() - started
        server.shutdown()
    if done.returncode:
        raise SystemExit(f"{executable} exited {done.returncode}:\n{done.stderr}")
    read, least = tokens_read(tally.requests), tokens_read(sorted(tally.requests))
    times = " | ".join(f"{value:.0f} s" for value in (seconds, tally.reading, tally.writing))
    return f"| {executable} | {len(tally.requests)} | {times} | {read:,.0f} | {read / least:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("executables", nargs="+", type=Path)
    parser.add_argument("--model", required=True, help="one that takes tools")
    parser.add_argument("--url", default="http://127.0.0.1:11434")
    parser.add_argument("--case", default="*", help="a glob on the demo's cases")
    parser.add_argument("--samples", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=200)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    print(
        "| Executable | Requests | Whole run | Reading | Writing | Tokens read | Over the least |\n" + "|---" * 7 + "|"
    )
    for executable in options.executables:
        print(measure(executable, options), flush=True)


if __name__ == "__main__":
    main()
