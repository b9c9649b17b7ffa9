"""Serves the page and its calls on the loopback address, to whoever has the secret."""

import asyncio
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
from aiohttp import web
from pydantic import ValidationError
from watchfiles import awatch

from bnevals_core.corpus.folders import fixtures_beside
from bnevals_core.isolation.bundles import prepare
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import BnEvalsError, CorpusError, RefusedError
from bnevals_core.support.files import to_json
from bnevals_core.support.text import inert
from bnevals_core.support.validation import problems_of
from bnevals_core.workbench.api import Api
from bnevals_core.workbench.case_file import ConflictError
from bnevals_core.workbench.chat import Chat, plan_of
from bnevals_core.workbench.checking import Checker
from bnevals_core.workbench.listing import Listing

# The same port each time lets the page find what it could not save before the last server ended.
USUAL_PORT = 8377
_LOOPBACK = "127.0.0.1"
_PAGE = Path(__file__).parent / "page"
_LARGEST_CALL = 16 * 2**20
_HEADERS = {
    # Trusted Types make the browser itself refuse to parse any text as HTML. The editor adds its own style sheet.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(text=to_json(value), status=status, content_type="application/json")


def _status_of(error: Exception) -> int:
    """The page shows a fault of the case beside the data, and one of ours in place of the picture."""
    return 409 if isinstance(error, ConflictError) else 422 if isinstance(error, CorpusError) else 503


class Workbench:
    """A corpus, the sandboxes that play its cases, and the pages that have it open."""

    def __init__(self, listing: Listing, viewer: Scorer, scorer: Scorer, chat: Chat, script: Path) -> None:
        self._listing, self._script = listing, script
        self._secret = secrets.token_urlsafe(24)
        self._pages: set[asyncio.Event] = set()
        self._checker = Checker(listing, scorer, self._tell_pages)
        self._api = Api(listing, viewer, scorer, self._checker, chat)

    def _tell_pages(self) -> None:
        for page in self._pages:
            page.set()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # In the path and not in a cookie, which the browser would also send to other ports and for other sites.
        given = request.raw_path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            return web.Response(status=403, text="Open the address that `bn-evals corpus edit` printed.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"] or "index.html"
        return web.FileResponse(self._script if name == "page.js" else _PAGE / name)

    async def _call(self, request: web.Request) -> web.Response:
        if (call := self._api.calls.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        try:
            arguments = dict(await request.json())
        except (ValueError, TypeError):
            return _json({"error": "A call takes a JSON object."}, 400)
        except web.HTTPRequestEntityTooLarge:
            return _json({"error": "That is too large: the workbench takes 16 MiB at once."}, 413)
        try:
            return _json(await call(**arguments))
        except ValidationError as error:
            return _json({"error": "\n".join(problems_of(error))}, 400)
        except (BnEvalsError, OSError) as error:
            return _json({"error": str(error)}, _status_of(error))
        finally:
            self._tell_pages()

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """Sends the list of cases, and from then on the rows that change. A row that is gone is null."""
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        self._pages.add(changed := asyncio.Event())
        sent: dict[str, Any] = {}
        said = None
        try:
            while True:
                rows = self._api.rows()
                news = {name: rows.get(name) for name in rows | sent if rows.get(name) != sent.get(name)}
                if news or said != self._listing.problems:
                    event = {"rows": news, "whole": said is None, "problems": self._listing.problems}
                    await stream.write(f"retry: 1000\ndata: {to_json(event)}\n\n".encode())
                sent, said = rows, self._listing.problems
                await changed.wait()
                await asyncio.sleep(0.1)
                changed.clear()
        except ConnectionError:
            return stream
        finally:
            self._pages.discard(changed)

    async def _follow_files(self, stop: asyncio.Event) -> None:
        folders = self._listing.corpus, self._listing.fixtures
        try:
            async for changes in awatch(
                *folders,
                watch_filter=lambda _, path: not Path(path).name.startswith("."),
                stop_event=stop,
                ignore_permission_denied=True,
            ):
                await asyncio.to_thread(self._listing.scan, {Path(path) for _, path in changes})
                self._checker.stir()
                self._tell_pages()
        except OSError as error:
            advice = "Edits made elsewhere show only when you return to the page. WATCHFILES_FORCE_POLLING=1 may help."
            click.echo(inert(f"The files cannot be watched ({error}). {advice}"), err=True)

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[str]:
        """Serve on this socket. Gives the page's address."""

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app = web.Application(middlewares=[self._guard], client_max_size=_LARGEST_CALL)
        app.on_response_prepare.append(add_headers)
        app.router.add_get(f"/{self._secret}/events", self._events)
        app.router.add_get(f"/{self._secret}/{{name:|page\\.js|[a-z]+\\.css}}", self._file)
        app.router.add_post(f"/{self._secret}/{{name}}", self._call)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        stop = asyncio.Event()
        following = asyncio.create_task(self._follow_files(stop))
        checking = asyncio.create_task(self._checker.check_the_rest())
        self._checker.stir()
        try:
            await web.SockSite(runner, listener).start()
            yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{self._secret}/"
        finally:
            stop.set()
            checking.cancel()
            self._checker.stop()
            await runner.cleanup()
            await following


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise RefusedError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def _fragment(listing: Listing, case_id: str | None) -> str:
    """What makes the page open this case, or offer to start it."""
    if case_id is None:
        return ""
    name = next((name for name, entry in listing.entries.items() if case_id in (entry.draft.id, Path(name).stem)), None)
    return f"#case={quote(name)}" if name else f"#new={quote(case_id)}"


def serve(
    corpus: Path,
    fixtures: Path | None,
    config: Path | None,
    scorer_arguments: dict[str, Any],
    *,
    case_id: str | None = None,
    port: int | None = None,
    opens: bool = True,
) -> None:
    """Serve the workbench until interrupted."""
    corpus = corpus.resolve()
    fixtures = (fixtures or fixtures_beside(corpus)).resolve()
    if config is None and Path("bn-evals.toml").is_file():
        config = Path("bn-evals.toml")
    plan = plan_of(config, corpus, fixtures).model_copy(update={"sandbox": scorer_arguments.get("sandbox")})
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        viewer = stack.enter_context(Scorer(**scorer_arguments, workers=1, dom="browser"))
        viewer.require_browser([])
        scorer = stack.enter_context(Scorer(**scorer_arguments))
        # Any job will do to have Chromium start while the page loads.
        viewer.pool.submit({"op": "lint", "cases": [], "dom": "browser"}, lambda _: None)
        script = prepare("bundled", choose_backend(scorer.sandbox.name), str(_PAGE)).folder / "page.js"
        for folder in (corpus, fixtures):
            folder.mkdir(parents=True, exist_ok=True)
        listing = Listing(corpus, fixtures)
        listing.scan()

        async def run() -> None:
            chat = Chat(scorer, plan, corpus.parent / "recordings")
            async with Workbench(listing, viewer, scorer, chat, script).serving(listener) as address:
                address += _fragment(listing, case_id)
                click.echo(address)
                click.echo(inert(f"Cases go to {corpus}, and answers to {fixtures}. Ctrl-C ends it."), err=True)
                if opens:
                    # A browser that runs in the terminal would hold the server up.
                    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
                await asyncio.Event().wait()

        asyncio.run(run())
