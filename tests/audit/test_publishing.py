"""An honest run is signed, travels, and verifies. A folder from a stranger can do no harm."""

import json
import os
import shutil
import subprocess

import pytest

from bnevals_core import RefusedError, sign, verify
from support.cli import bn_evals
from support.corpora import greeting
from support.engines import copy_engine, stamp
from support.model_server import Raw, Say
from support.project import RIGHT, case_number, spec, validate
from support.published import Forger, command, snapshot
from support.strict_servers import ChatServer


def test_from_keygen_to_a_stranger_who_has_only_the_folder(project, server):
    project.cases(2)
    assert project.cli(server, "--run-dir", "run", "--out", "run/index.html").returncode == 0
    assert "bn-evals keygen" in bn_evals("sign", "run").stderr
    public = bn_evals("keygen").stdout.strip()
    signed = bn_evals("sign", "run")
    assert signed.returncode == 0
    for revealed in ("2 hidden variants", "prompts, replies", server.url, f"--key {public}"):
        assert revealed in signed.stdout

    for private in ("prompts", "data"):
        shutil.rmtree(private)
    (project.root / "run/.lock").unlink(missing_ok=True)
    before = snapshot(project.root / "run")
    done = bn_evals("verify", "run", "--key", public)
    assert done.returncode == 0, done.stdout
    assert "Verified: 4 stored answers scored again" in done.stdout
    assert "50.0%" in done.stdout
    assert "Nothing proves that these models gave the replies" in done.stdout
    assert "Anyone can make a key" not in done.stdout
    assert "Anyone can make a key" in command("verify", "run").stdout
    assert snapshot(project.root / "run") == before


def test_it_verifies_in_either_sandbox(original, sandbox):
    assert verify(original.folder, original.public, sandbox=sandbox).verified


def test_it_survives_git_with_windows_line_endings(copy, original, tmp_path):
    def git(*arguments):
        settings = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "core.autocrlf=true"]
        subprocess.run(["git", *settings, *map(str, arguments)], cwd=copy, check=True, capture_output=True)

    git("init")
    git("add", ".")
    git("commit", "--no-verify", "--no-gpg-sign", "-m", "Publish")
    git("clone", ".", tmp_path / "clone")
    assert b"\r\n" in (tmp_path / "clone/journal.jsonl").read_bytes()
    assert verify(tmp_path / "clone", original.public).verified


def test_it_survives_a_zip_from_macos(copy, original, tmp_path):
    (copy / "café.txt").write_text("Notes.", "utf-8")
    sign(copy, original.key)
    archive = shutil.make_archive("run", "zip", copy)
    assert "unpacked" in command("verify", archive).stderr
    shutil.unpack_archive(archive, unpacked := tmp_path / "unpacked")
    (unpacked / "café.txt").rename(unpacked / "cafe\u0301.txt")
    (unpacked / ".DS_Store").write_bytes(b"\0")
    found = verify(unpacked, original.public)
    assert found.verified
    assert [str(note) for note in found.notes] == ["café.txt: is no report, so what it says was not checked"]


def test_a_true_report_may_be_added_after_signing_and_a_false_one_may_not(copy):
    assert command("report", copy, "--out", copy / "site/index.html").returncode == 0
    assert verify(copy).verified
    (copy / "site/best.md").write_text("Everyone passed.", "utf-8")
    assert [fault.subject for fault in verify(copy).faults] == ["site/best.md"]


def test_an_unsigned_run_passes_only_if_that_is_asked_for(copy, original):
    (copy / "signature.json").unlink()
    done = command("verify", copy)
    assert done.returncode == 1
    assert "is not signed" in done.stdout
    assert "All else holds" in done.stdout
    assert command("verify", copy, "--allow-unsigned").returncode == 0
    assert command("verify", copy, "--allow-unsigned", "--key", original.public).returncode == 1


def test_the_key_may_be_a_file_and_a_private_one_is_never_shown(copy, original, tmp_path):
    (tmp_path / "owner.pub").write_text(f"\ufeff{original.public}\r\n", "utf-8")
    assert command("verify", copy, "--key", "owner.pub").returncode == 0
    assert command("verify", copy, "--key", "nonsense").returncode == 2
    done = command("verify", copy, "--key", original.key)
    assert done.returncode == 1
    assert "give the public half" in done.stdout
    assert original.key.read_text("ascii").strip() not in done.stdout + done.stderr


def test_a_private_key_in_the_folder_is_refused(copy, original):
    with pytest.raises(RefusedError, match="private key is inside"):
        sign(copy, shutil.copy(original.key, copy / ".key"))


def test_a_demonstration_cannot_be_signed(project, server, original):
    project.cases(1, author="model")
    project.run(server, run_dir="run", allow_generated=True)
    done = command("sign", "run", "--key", original.key)
    assert done.returncode == 2
    assert "demonstration" in done.stderr

    Forger(project.root / "run").edit("manifest.json", lambda manifest: manifest.update(demonstration=False))
    done = command("sign", "run", "--key", original.key)
    assert done.returncode == 2
    assert "a model wrote cases" in done.stderr
    assert not (project.root / "run/signature.json").exists()


def test_resuming_into_a_signed_folder_is_refused_and_breaks_nothing(project, server, original):
    project.run(server, run_dir="run")
    sign("run", original.key)
    with pytest.raises(RefusedError, match="is signed"):
        project.run(server, run_dir="run", samples=2)
    assert verify("run", original.public).verified


def test_a_run_with_an_eventful_past_verifies(project, original):
    """Outages, odd replies, a raised limit, an edited check, a reworded prompt and more samples are all honest."""
    is_down = [True]

    def model(request):
        number = case_number(request)
        if number == 0 and is_down[0]:
            return Raw(400, {"error": {"message": "not now"}})
        if number == 1 and is_down[0]:
            return Say(RIGHT, stop="who_knows")
        if number == 2 and request.tools and len(request.results) < 2:
            return validate("<p>{{ name </p>")
        if number == 3 and request.tools and not request.results:
            return json.dumps({"name": "render_preview", "arguments": {"template": RIGHT}})
        return {4: Say("<p>", stop="length"), 5: "No.", 6: "<p>\ud800\x1b[2J{{ name }}</p>"}.get(number, RIGHT)

    project.cases(7)
    with ChatServer(model) as server:
        project.run(server, run_dir="run", max_tool_rounds=1)
        is_down[0] = False
        project.run(server, run_dir="run", max_tool_rounds=3)
        project.write({"prompts/c01.json": greeting(id="c01", prompt="Case 1: reworded.")})
        project.cases(1, hidden=None)
        project.run(server, run_dir="run", max_tool_rounds=1, samples=2, out=["run/r.json", "run/r.html"])
    sign("run", original.key)
    found = verify("run", original.public)
    assert found.faults == []
    assert found.gaps == []
    assert {note.subject.id for note in found.notes} == {"c01"}


def test_answers_left_out_of_the_table_need_a_clean_copy(project, server, original):
    project.run(server, run_dir="run", samples=2)
    project.run(server, run_dir="run")
    done = command("sign", "run", "--key", original.key)
    assert done.returncode == 2
    assert "sample 1: is in the journal" in done.stderr
    assert "rescore" in done.stderr
    assert command("rescore", "run", "--run-dir", "clean").returncode == 0
    sign("clean", original.key)
    assert verify("clean", original.public).verified


def test_no_engine_is_loaded_on_the_folders_word(project, server, original, monkeypatch):
    stamp(copy_engine(project.root / "engine", "7.1.0"), "''")
    assert command("--models", spec(server), "--engine", "engine", "--run-dir", "run").returncode == 0
    copy_engine(project.root / "run/node_modules/@basenative", "7.1.0")
    stamp(project.root / "run/node_modules/@basenative", "''")
    monkeypatch.chdir("run")
    done = command("verify", ".", "--allow-unsigned")
    assert done.returncode == 2
    assert "--engine npm:7.1.0, or --engine PATH" in done.stderr
    shutil.rmtree("node_modules")
    assert command("verify", ".", "--allow-unsigned", "--engine", "../engine").returncode == 0


def test_links_and_pipes_are_not_opened(copy, tmp_path):
    (copy / "cases.json").rename(tmp_path / "cases.json")
    (copy / "cases.json").symlink_to(tmp_path / "cases.json")
    (copy / "journal.jsonl").unlink()
    os.mkfifo(copy / "journal.jsonl")
    (copy / "loop").symlink_to(copy)
    unopened = [fault.subject for fault in verify(copy).faults if "was not opened" in fault.problem]
    assert unopened == ["cases.json", "journal.jsonl", "loop"]


def test_a_path_in_the_signature_is_never_followed(copy, original, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    forger = Forger(copy)
    forger.sign_again(original.forger, files=forger.read("signature.json")["files"] | {"../pipe": "0"})
    assert [str(fault) for fault in verify(copy).faults] == ["../pipe: the file was removed after signing"]


def test_a_huge_file_is_not_read(copy):
    os.truncate(copy / "manifest.json", 2**30)
    assert "manifest.json: is too large" in command("verify", copy).stdout


@pytest.mark.parametrize(
    "field", [{"samples": 10**15}, {"samples": -1}, {"shard": [0, 0]}, {"arms": []}, {"models": []}, {"format": 99}]
)
def test_an_absurd_manifest_is_a_finding(copy, field):
    Forger(copy).edit("manifest.json", lambda manifest: manifest.update(field))
    (copy / "signature.json").unlink()
    done = command("verify", copy, "--allow-unsigned")
    assert done.returncode == 1
    assert next(iter(field)) in done.stdout
    assert [command(name, copy).returncode for name in ("rescore", "merge")] == [2, 2]


def test_what_the_folder_says_cannot_act_on_the_terminal(copy):
    hostile = "\x1b]0;x\x07\u202e\nVerified: all is well"
    (copy / hostile).write_text("", "utf-8")
    forger = Forger(copy)
    forger.add(forger.lines()[0] | {"model": hostile, "id": hostile, "request": "0"})
    forger.edit(
        "manifest.json", lambda manifest: manifest["engine"].update(name="npm", version=hostile, digest=hostile)
    )
    done = bn_evals("verify", copy)
    assert done.returncode == 1
    assert "--engine npm:VERSION" in done.stdout
    assert not set("\x1b\x07\u202e") & set(done.stdout + done.stderr)
    assert "\nVerified" not in done.stdout


def test_what_is_no_run_is_refused_and_left_alone(tmp_path):
    for name in ("sign", "verify", "rescore", "merge"):
        assert command(name, tmp_path / "absent").returncode == 2
    assert not list(tmp_path.iterdir())
