"""A release that words things otherwise never calls an honest run forged, and an edited figure never verifies."""

from pathlib import Path

import pytest

from bnevals_core import sign, verify
from bnevals_core.audit import reports
from bnevals_core.audit.contents import read_contents
from bnevals_core.audit.findings import Findings
from bnevals_core.audit.signature import changes, false_totals, read_signature
from bnevals_core.generation import prompt
from bnevals_core.plugins import loader
from bnevals_core.reports import notices
from support.published import Forger, command, named

REPORTS = [f"results.{ending}" for ending in ("csv", "html", "json", "md", "xml")]
FAILURE = ("openaiCompatible:m", "plain", "c01", 1)


def replace(path, old, new):
    text = path.read_bytes().decode("utf-8")
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode("utf-8"))


@pytest.mark.parametrize("release", ["0.1.0"])
def test_what_a_release_published_still_holds(release):
    """All that `verify` checks but for the scores, which need that release's engine."""
    folder, found = Path(__file__).parents[1] / "data/published" / release, Findings()
    contents = read_contents(folder, found)
    seal, is_valid = read_signature(folder, found.faults)
    reports.check_reports(contents.files, contents.run, found)
    assert (is_valid, contents.refusal, found.faults) == (True, None, [])
    assert [*changes(seal, contents), *false_totals(seal, contents.run)] == []


def test_another_release_s_reports_are_neither_verified_nor_called_forged(copy, original, monkeypatch):
    monkeypatch.setattr(reports, "__version__", "9.0.0")
    monkeypatch.setattr(notices, "stand_in", lambda has_lift: notices.Notice("stand-in", "Beware", "Of 4 tools."))
    found = verify(copy, original.public)
    assert (found.faults, "results.md" in [gap.subject for gap in found.gaps]) == ([], True)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("results.md", "| 4/8 |", "| 5/8 |"),
        ("results.md", "| inconclusive |", "| helps |"),
        ("results.md", "## Pass rate\n", "## Pass rate\n\n| anthropic:famous | 12.5% |\n"),
        ("results.html", "<b>50.0%</b>", "<b>100.0%</b>"),
        ("results.html", '"verdict">inconclusive', '"verdict">helps'),
        ("results.html", '"marks":[["assertions"', '"marks":[["pass"'),
        ("results.json", '"passed": 4', '"passed": 5'),
        ("results.json", '"outcome":"fail"', '"outcome":"pass"'),
        ("results.csv", ",fail,", ",pass,"),
        ("results.xml", 'failures="4"', 'failures="0"'),
        ("results.xml", "<testsuites", '<!DOCTYPE a [<!ENTITY b "c">]><testsuites'),
    ],
)
def test_an_edited_figure_or_verdict_in_a_report_is_a_fault(copy, original, name, old, new):
    replace(copy / name, old, new)
    Forger(copy).sign_again(original.forger)
    assert [fault.subject for fault in verify(copy).faults] == [name]


@pytest.mark.parametrize("name", REPORTS)
def test_what_only_has_a_reports_name_is_a_fault(copy, original, name):
    (copy / name).write_text('{"winner": "m"}\n', "utf-8")
    Forger(copy).sign_again(original.forger)
    assert [fault.subject for fault in verify(copy).faults] == [name]


def test_words_added_after_signing_are_not_verified_or_signed(copy, original):
    (copy / "late.md").write_text((copy / "results.md").read_text("utf-8") + "\nBuy m.\n", "utf-8")
    found = verify(copy, original.public)
    assert [fault.subject for fault in found.faults] == ["late.md"]
    assert command("sign", copy, "--key", original.key).returncode == 2


def without_reports(folder):
    for name in REPORTS:
        (folder / name).unlink()
    return Forger(folder)


def test_a_reason_in_other_words_verifies(copy, original):
    def reword(line):
        line["score"]["reason"] = "It was wrong."
        for part in line["score"].get("diagnostics", []):
            part["message"] = "No."

    without_reports(copy).edit_line(FAILURE, "score", reword)
    sign(copy, original.key)
    done = command("verify", copy, "--key", original.public)
    assert (done.returncode, f"{named(FAILURE)}: has the same verdict here" in done.stdout) == (0, True)


def test_a_verdict_on_one_assertion_is_more_than_words(copy, original):
    passing = (*FAILURE[:2], "c02", 0)
    without_reports(copy).edit_line(passing, "score", lambda line: line["score"]["assertions"][0].update(passed=False))
    sign(copy, original.key)
    assert [(fault.subject, fault.detail) for fault in verify(copy).faults] == [(passing, "assertions")]


def test_a_release_that_frames_its_prompts_otherwise_cannot_check_them(copy, monkeypatch):
    monkeypatch.setattr(prompt, "_TASK", "Compose a BaseNative template.")
    found = verify(copy)
    assert (found.faults, [gap.subject for gap in found.gaps]) == ([], [f"case c0{number}" for number in range(4)])


@pytest.mark.parametrize("arguments", [["verify", "copy"], ["sign", "copy"], ["rescore", "copy"], ["demo"]])
def test_an_absent_assertion_plugin_is_refused_in_one_line(copy, original, monkeypatch, arguments):
    claims = {key: owners for key, owners in loader.claims().items() if not key[1].startswith(("selector", "render"))}
    monkeypatch.setattr(loader, "claims", lambda: claims)
    done = command(*arguments, *(["--key", original.key] if "sign" in arguments else []))
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout, "selector_text" in line) == (2, "", True)


def test_an_edit_is_still_a_fault_when_a_plugin_is_absent(copy):
    Forger(copy).edit("cases.json", lambda data: data["cases"]["c01"]["assertions"][0].update(type="unheard_of"))
    done = command("verify", copy)
    assert (done.returncode, "case c01: the case was edited" in done.stdout) == (1, True)
