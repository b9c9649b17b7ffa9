"""Another scorer or other report code never has an honest run called forged, and never lets a forged one verify."""

import ast
import shutil
import zlib
from pathlib import Path

import pytest

import bnevals_core
from bnevals_core import load_run, render_report, sign, verify, write_report
from bnevals_core.isolation.sources import SOURCES
from bnevals_core.plugins import loader
from bnevals_core.runs import scorer_info
from support.cli import bn_evals
from support.project import RIGHT, outcomes, spec
from support.published import Forger, command, named
from support.strict_servers import ChatServer

REPORTS = [f"results.{ending}" for ending in ("csv", "html", "json", "md", "xml")]
FAILURE = ("openaiCompatible:m", "plain", "c01", 1)
PASS = ("openaiCompatible:m", "plain", "c02", 0)
OTHER_CODE = {"report_code": "0" * 64}

PLUGIN = """
from typing import Literal
from bnevals_core import Assertion, Verdict, hookimpl

class Always(Assertion):
    type: Literal["always"]

    def needs(self):
        return []

    def judge(self, answers):
        return Verdict(PASSES, "anything", "something")

@hookimpl
def bnevals_assertions():
    return [Always]
"""


def replace(path, old, new):
    text = path.read_bytes().decode("utf-8")
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode("utf-8"))


def passes(folder):
    return outcomes(load_run(folder)).count("pass")


@pytest.fixture
def installation(tmp_path):
    """A copy of the core to edit, and the environment in which it is the one that runs."""
    core = tmp_path / "edited/bnevals_core"
    unneeded = shutil.ignore_patterns("node_modules", "tests", "demo")
    shutil.copytree(Path(bnevals_core.__file__).parent, core, ignore=unneeded)
    shutil.copytree(SOURCES, core / "_sandbox", ignore=unneeded, dirs_exist_ok=True)
    return core, {"PYTHONPATH": str(core.parent)}


@pytest.mark.parametrize("parts", [scorer_info._SCORING, scorer_info._REPORTS], ids=["scorer", "reports"])
def test_a_digest_covers_every_module_that_its_modules_import(parts):
    core = Path(bnevals_core.__file__).parent
    files = scorer_info._python(core / name for name in parts)
    covered = {
        ".".join(file.relative_to(core.parent).with_suffix("").parts).removesuffix(".__init__") for file in files
    }
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    imported = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name for name in imported if name.startswith("bnevals_core.")} - covered == set()


def test_another_scorer_that_gives_the_same_scores_is_a_note(project, installation, quickest_sandbox):
    core, edited = installation
    with (core / "_sandbox/worker/syntax/false-alarms.js").open("a", encoding="utf-8") as file:
        file.write("// One more line.\n")
    with ChatServer([RIGHT]) as server:
        flags = ["--run-dir", "run", "--no-mcp-delta", "--sandbox", quickest_sandbox]
        assert project.cli(server, *flags, env=edited).returncode == 0
        done = command("verify", "run", "--allow-unsigned", "--sandbox", quickest_sandbox)
        assert done.returncode == 0
        assert "had another scorer, and this one gives the same" in done.stdout

        assert command("--models", spec(server), *flags).returncode == 0
    assert [line["kind"] for line in Forger(Path("run")).lines()] == ["sent", "turn", "score", "score"]
    assert verify("run", allow_unsigned=True, sandbox=quickest_sandbox).verified


def test_an_edited_plugin_scores_again_on_resume_and_calls_nothing_forged(project, quickest_sandbox):
    project.cases(1, assertions=[{"type": "always"}], hidden=None)
    flags = ["--run-dir", "run", "--no-mcp-delta", "--sandbox", quickest_sandbox]
    with ChatServer([RIGHT]) as server:
        project.cli(server, *flags, env=project.install_plugin("mine", PLUGIN.replace("PASSES", "True")))
        assert passes("run") == 1

        upgraded = project.install_plugin("mine", PLUGIN.replace("PASSES", "False"))
        done = bn_evals("verify", "run", "--allow-unsigned", "--sandbox", quickest_sandbox, env=upgraded)
        assert done.returncode == 3
        assert "the plugin mine (its code)" in done.stdout
        assert "stored as pass, but it scores as fail at assertions" in done.stdout

        project.cli(server, *flags, env=upgraded)
    assert passes("run") == 0
    assert len(server.asked) == 1


def test_a_comment_in_the_code_leaves_a_published_run_verified(copy, original, installation):
    core, edited = installation
    with (core / "generation/retry.py").open("a", encoding="utf-8") as file:
        file.write("# One more line.\n")
    done = bn_evals("verify", copy, "--key", original.public, env=edited)
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("Verified: 32 stored answers scored again")


@pytest.mark.parametrize("reveal_hidden", [False, True])
def test_a_report_is_true_with_or_without_the_hidden_variants(copy, original, reveal_hidden):
    write_report(load_run(copy), copy / "late.html", reveal_hidden=reveal_hidden)
    write_report(load_run(copy), copy / "late.json", reveal_hidden=reveal_hidden)
    sign(copy, original.key)
    assert verify(copy, original.public).verified


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("results.md", "BaseNative eval results", "How it went"),
        ("results.md", "4/8", "5/8"),
        ("results.html", "50.0%", "90.0%"),
        ("results.html", "</style>", 'td::after { content: "100%"; }</style>'),
        ("results.html", "</style>", "</STYLE ><b>100%</b><style></style>"),
    ],
)
def test_a_report_of_other_code_that_differs_is_neither_verified_nor_called_forged(copy, original, name, old, new):
    replace(copy / name, old, new)
    Forger(copy).sign_again(original.forger, **OTHER_CODE)
    found = verify(copy)
    assert found.faults == []
    assert [gap.subject for gap in found.gaps] == [name]


def test_the_figures_of_a_json_report_are_checked_whatever_code_wrote_it(copy, original):
    replace(copy / "results.json", '"passed": 4', '"passed": 5')
    Forger(copy).sign_again(original.forger, **OTHER_CODE)
    assert [fault.subject for fault in verify(copy).faults] == ["results.json"]


def test_an_edit_to_any_report_of_the_same_code_is_a_fault(copy, original):
    edits = [
        (",fail,", ",pass,"),
        ("50.0%", "90.0%"),
        ('"fail"', '"pass"'),
        ("inconclusive", "helps"),
        ('="4"', '="0"'),
    ]
    for name, (old, new) in zip(REPORTS, edits, strict=True):
        replace(copy / name, old, new)
    Forger(copy).sign_again(original.forger)
    assert [fault.subject for fault in verify(copy).faults] == REPORTS


def test_words_added_after_signing_are_not_verified_or_signed(copy, original):
    (copy / "late.md").write_text((copy / "results.md").read_text("utf-8") + "\nBuy m.\n", "utf-8")
    assert [fault.subject for fault in verify(copy, original.public).faults] == ["late.md"]
    assert command("sign", copy, "--key", original.key).returncode == 2


def test_a_reason_in_other_words_verifies(copy, original):
    forger = Forger(copy)
    forger.remove_reports()
    forger.edit_line(FAILURE, "score", lambda line: line["score"].update(reason="It was wrong."))
    sign(copy, original.key)
    done = command("verify", copy, "--key", original.public)
    assert done.returncode == 0
    assert f"{named(FAILURE)}: has the same verdict here" in done.stdout


def flip_verdict(forger):
    forger.edit_line(FAILURE, "score", lambda line: line["score"].update(passed=True, failed_at=None))


def drop_assertions(forger):
    forger.edit_line(FAILURE, "score", lambda line: line["score"].update(passed=True, failed_at=None, assertions=[]))


def borrow_score(forger):
    forger.edit_line(FAILURE, "score", lambda line: line.update(score=forger.of(PASS)[-1]["score"]))


def answer_again(forger):
    forger.add(
        *(line | {"request": forger.of(FAILURE)[0]["request"], "id": "c01", "sample": 1} for line in forger.of(PASS))
    )


@pytest.mark.parametrize("tamper", [flip_verdict, drop_assertions, borrow_score, answer_again])
def test_claiming_another_scorer_escapes_no_plain_fault(copy, original, tamper):
    forger = Forger(copy)
    forger.remove_reports()
    tamper(forger)
    forger.claim_another_scorer()
    forger.sign_again(original.forger)
    assert {fault.subject for fault in verify(copy).faults} == {FAILURE}


def test_claiming_another_scorer_or_an_older_engine_does_not_excuse_a_false_total(copy, original):
    forger = Forger(copy)
    totals = forger.read("signature.json")["totals"]
    totals["openaiCompatible:m (plain)"]["strict_pass_rate"] = 1.0
    forger.edit("manifest.json", lambda manifest: manifest["engine"].update(digest="0" * 64))
    forger.claim_another_scorer()
    forger.sign_again(original.forger, totals=totals)
    assert [fault.subject for fault in verify(copy).faults] == ["openaiCompatible:m (plain)"]


def test_a_forgery_that_only_the_scorer_can_see_never_verifies_under_another(copy, original):
    def pass_all(line):
        line["score"].update(passed=True, failed_at=None)
        for check in line["score"]["assertions"]:
            check["passed"] = True

    forger = Forger(copy)
    forger.remove_reports()
    forger.edit_line(FAILURE, "score", pass_all)
    forger.claim_another_scorer()
    forger.sign_again(original.forger)
    done = command("verify", copy)
    assert done.returncode == 3
    assert f"{named(FAILURE)}: has a score that its reply does not earn here" in done.stdout


@pytest.mark.parametrize("arguments", [["verify", "copy"], ["sign", "copy"], ["rescore", "copy"], ["demo"]])
def test_an_absent_assertion_plugin_is_refused_in_one_line(copy, original, monkeypatch, arguments):
    claims = {key: owners for key, owners in loader.claims().items() if not key[1].startswith(("selector", "render"))}
    monkeypatch.setattr(loader, "claims", lambda: claims)
    done = command(*arguments, *(["--key", original.key] if "sign" in arguments else []))
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert "selector_text" in line


def test_an_edit_is_still_a_fault_when_a_plugin_is_absent(copy):
    Forger(copy).edit("cases.json", lambda data: data["cases"]["c01"]["assertions"][0].update(type="unheard_of"))
    done = command("verify", copy)
    assert done.returncode == 1
    assert "case c01: the case was edited" in done.stdout


def test_a_page_that_another_zlib_compressed_is_the_same_report(copy, original, monkeypatch):
    compress = zlib.compress
    monkeypatch.setattr(zlib, "compress", lambda data, *_: compress(data, 0))
    assert render_report(load_run(copy), "html") != (copy / "results.html").read_text("utf-8")
    assert verify(copy, original.public).verified
