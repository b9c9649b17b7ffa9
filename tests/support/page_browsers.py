"""Chromium and Firefox behind one small interface, so that each test of the results page is written once."""

import base64
import io
import itertools
import shutil
import socket
import time
from contextlib import contextmanager

import pypdfium2
from marionette_driver import By, keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from support.needs import missing

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
WIDE = (1280, 800)
_LOADS = itertools.count()


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(f"{names[0]} is not on PATH")


class Tab:
    """What can be asked of the page in either browser."""

    def until(self, expression):
        """Wait for a JavaScript expression to be true."""
        deadline = time.monotonic() + 30
        while not self.value(f"Boolean({expression})"):
            assert time.monotonic() < deadline, f"never true: {expression}"
            time.sleep(0.02)

    def wait_for(self, selector, words=""):
        self.until(f"document.querySelector({selector!r})?.textContent.includes({words!r})")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(one => one.textContent.trim())")

    def box(self, selector):
        return self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def ready(self):
        self.wait_for("#explorer:not([hidden])")
        if "case=" in self.value("location.hash"):
            self.wait_for("dialog[open] section, #lost:not([hidden])")

    def open(self, path, state="", size=WIDE):
        self.resize(*size)
        # A new query makes it a fresh load. Going by way of a blank page would start another process each time.
        query = f"?{next(_LOADS)}"
        self.load(f"{path.as_uri()}{query}#{state}")
        # Firefox may answer while the last page is still there.
        self.until(f"location.search === {query!r}")
        self.ready()

    def printed(self):
        """The text that is on the paper, on A4, without white space."""
        pages = pypdfium2.PdfDocument(io.BytesIO(self.pdf()))
        return "".join("".join(page.get_textpage().get_text_bounded().split()) for page in pages)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.trouble = page, []
        self.load, self.reload, self.back = page.goto, page.reload, page.go_back
        self.click, self.value = page.click, page.evaluate
        page.set_default_timeout(60_000)
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or self.trouble.append(asked.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: self.trouble.append(happened))

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def choose(self, selector, value):
        self.page.select_option(selector, value)

    def type(self, selector, text):
        self.page.locator(selector).press_sequentially(text)

    def escape(self):
        self.page.keyboard.press("Escape")

    def pdf(self):
        return self.page.pdf(format="A4")


class FirefoxTab(Tab):
    def __init__(self, client):
        self._client, self.trouble = client, []
        self.load, self.reload, self.back = client.navigate, client.refresh, client.go_back

    def value(self, expression):
        return self._client.execute_script(f"return {expression}")

    def resize(self, width, height):
        # A window cannot be as narrow as a phone, but the browser element in it can.
        with self._client.using_context("chrome"):
            style = f"width: {width}px; height: {height}px; flex: none; place-self: start"
            self._client.execute_script(f"gBrowser.selectedBrowser.style = {style!r}")
        self.until(f"innerWidth === {width}")

    def click(self, selector):
        self._client.find_element(By.CSS_SELECTOR, selector).click()

    def choose(self, selector, value):
        self.click(f'{selector} option[value="{value}"]')

    def type(self, selector, text):
        self._client.find_element(By.CSS_SELECTOR, selector).send_keys(text)

    def escape(self):
        self._client.actions.sequence("key", "keyboard").send_keys(keys.Keys.ESCAPE).perform()

    def pdf(self):
        options = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
        return base64.b64decode(self._client._send_message("WebDriver:Print", options, key="value"))


@contextmanager
def chromium():
    program = _program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET.split(), "--disable-sync"])
        yield ChromiumTab(browser.new_page())


@contextmanager
def firefox(folder):
    """Debian's Firefox lacks commands that Playwright needs, so Mozilla's own client drives it."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    client = Marionette(
        bin=_program("firefox-esr", "firefox"),
        port=port,
        headless=True,
        app_args=["--remote-allow-system-access"],
        gecko_log=str(folder / "gecko.log"),
        workspace=str(folder),
    )
    try:
        client.start_session()
        client.set_window_rect(width=WIDE[0] + 50, height=WIDE[1] + 200)
        yield FirefoxTab(client)
    finally:
        client.cleanup()
