"""A finished run to publish, and the edits that a forger would make to a copy of it."""

import json
from dataclasses import dataclass

from click.testing import CliRunner

from bnevals_core import summarize
from bnevals_core.audit import signature
from bnevals_core.audit.contents import read_contents
from bnevals_core.audit.findings import Findings
from bnevals_core.cli import program
from bnevals_core.store.folder import read_setup
from bnevals_core.store.questions import corpus_digest
from bnevals_core.support.files import to_json
from bnevals_core.support.signing import load_key


@dataclass
class Done:
    returncode: int
    stdout: str
    stderr: str


def command(*arguments):
    """The command line in this process, for tests that call it by the dozen. A crash is raised."""
    done = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    return Done(done.exit_code, done.stdout, done.stderr)


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


class Forger:
    """Edits the run in `folder`. A result is given as (model, arm, case, sample)."""

    def __init__(self, folder):
        self.folder = folder

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def edit(self, name, change):
        data = self.read(name)
        change(data)
        (self.folder / name).write_text(json.dumps(data), "ascii")

    def lines(self):
        return [json.loads(line) for line in (self.folder / "journal.jsonl").read_bytes().splitlines()]

    def write(self, lines):
        (self.folder / "journal.jsonl").write_text("".join(f"{to_json(line)}\n" for line in lines), "ascii")

    def edit_line(self, result, kind, change):
        lines = self.lines()
        change([line for line in lines if place(line) == result and line["kind"] == kind][-1])
        self.write(lines)

    def of(self, result):
        return [line for line in self.lines() if place(line) == result]

    def remove(self, unwanted):
        self.write([line for line in self.lines() if not unwanted(line)])

    def add(self, *lines):
        self.write([*self.lines(), *lines])

    def mend_digests(self):
        """Make every digest in the manifest and the journal fit what the folder now holds."""
        digest = corpus_digest(self.read("cases.json")["cases"])
        self.edit("manifest.json", lambda manifest: manifest.update(corpus_digest=digest))
        setup = read_setup(self.folder)
        questions = {asked.key: asked for asked in setup.all_questions()}
        lines = self.lines()
        for line in lines:
            line["request"] = questions[place(line)].request
            if "scoring" in line:
                line["scoring"] = questions[place(line)].scoring
        self.write(lines)

    def claim_another_scorer(self):
        self.edit("manifest.json", lambda manifest: manifest["scorer"].update(digest="0" * 64))
        self.mend_digests()

    def remove_reports(self):
        for report in self.folder.glob("results.*"):
            report.unlink()

    def sign_again(self, key_file, **fields):
        """Sign whatever the folder holds, as a `sign` without its checks would."""
        contents, public = read_contents(self.folder, Findings()), load_key(key_file).public
        if contents.run:
            data = signature.state(contents, summarize(contents.run), public).model_dump()
        else:
            data = self.read("signature.json") | {"key": public, "files": signature._signed_files(contents)}
            del data["signature"]
        data |= fields
        data["signature"] = load_key(key_file).sign(signature.message(data))
        (self.folder / "signature.json").write_text(json.dumps(data), "ascii")


def place(line):
    return line["model"], line["arm"], line["id"], line["sample"]


def named(result):
    model, arm, case_id, sample = result
    return f"{model} ({arm}), case {case_id}, sample {sample}"


def error_line(like):
    about = {name: like[name] for name in ("format", "model", "arm", "id", "sample", "request")}
    return {**about, "kind": "error", "error": "429 slow down"}
