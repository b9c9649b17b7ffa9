"""Starts `bn-evals corpus edit` as a user does, and works its page in Chromium."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

WAIT_MS = 60_000
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=WAIT_MS)


@contextmanager
def serving(folder, *arguments):
    """The page's address. The server must end at Ctrl-C, with no traceback."""
    command = [sys.executable, "-m", "bnevals_core", "corpus", "edit", "--no-open", "--port", "0", *arguments]
    log = folder / "workbench.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as server,
    ):
        try:
            address = server.stdout.readline().decode().strip()
            assert address, log.read_text()
            yield address
        finally:
            server.send_signal(signal.SIGINT)
    assert (server.returncode, "Traceback" in log.read_text()) == (130, False), log.read_text()


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


class Author:
    """What a person does on the page."""

    def __init__(self, page):
        self.page = page
        page.set_default_timeout(WAIT_MS)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def editor(self, name):
        return self.page.get_by_role("textbox", name=name, exact=True)

    def start(self, case_id, tier="T3", kind="template"):
        self.button("New case").click()
        self.page.get_by_label("Id", exact=True).fill(case_id)
        self.page.locator("dialog [name=tier]").select_option(tier)
        self.page.locator("dialog [name=kind]").select_option(kind)
        self.button("Create").click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(case_id)
        expect(self.editor("Prompt")).to_be_focused()

    def write(self, name, text):
        self.editor(name).click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def settled(self):
        """Wait until all is saved, and the picture is that of the chosen step."""
        expect(self.page.locator(".saving")).to_have_text("Saved")
        expect(self.page.locator('.facts[aria-busy="false"]')).to_be_attached()

    def use(self, label):
        self.button(label).click()
        self.settled()

    def type(self, field, text, end="Escape"):
        self.button(f"Type in {field}").click()
        self.page.keyboard.type(text)
        self.page.keyboard.press(end)
        self.settled()

    def tick(self, *facts):
        for fact in facts:
            self.page.locator(".facts").get_by_role("checkbox", name=fact).first.check()
        self.settled()

    def checked(self):
        """The findings, once they are those of the case as it is."""
        self.settled()
        findings = self.page.locator('.findings[aria-busy="false"]')
        expect(findings).to_be_attached()
        return findings
