"""Building and pinning a registry, and comparing with it behind an approval on a real terminal."""

import base64
import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import pytest

from bnevals_core import RefusedError
from bnevals_core.suites import canonical
from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.packages.files import pack
from bnevals_core.suites.packages.installs import install
from bnevals_core.suites.packages.package import Package
from bnevals_core.suites.registry.client import Pins, add_registry, download, read_registry
from support.cli import PROGRAM
from support.packages import ALICE, MALLORY, ROOT, case, in_process, make_package, serving, write_json

HALF = [case("good"), case("bad", "echo", "ho")]
QUESTION = "[y/N]"


def build(folder, *more):
    (folder / "root-key").write_bytes(base64.b64encode(bytes([3]) * 32))
    return in_process("registry", "build", "packages", "--out", "site", "--key", "root-key", *more, cwd=folder)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    for version in ("1.9.0", "1.10.0", "2.0.0-rc.1"):
        make_package(folder / "packages" / version, HALF if version == "1.10.0" else (), key=ALICE, version=version)
    make_package(folder / "packages/unsigned", HALF, id="nobody/echo")
    done = build(folder)
    assert (done.returncode, "only signed packages" in done.stderr) == (1, True), done.stderr
    assert "alice/echo 1.10.0: quality 50/100" in done.stdout
    return folder


@pytest.fixture
def site(built, tmp_path):
    """A registry that is pinned as `main`."""
    shutil.copytree(built / "site", tmp_path / "site")
    add_registry("main", str(tmp_path / "site"), ROOT.public)
    return tmp_path / "site"


def republish(site, key=ROOT, passed=None, score=None, **changes):
    """Edit the index, and sign it again if there is a key."""
    index = json.loads((site / "index.json").read_bytes()) | changes
    quality = index["extensions"]["alice/echo"]["versions"]["1.10.0"]["quality"]
    if passed is not None:
        quality["passed"] = quality["rubrics"]["exact"]["passed"] = passed
        quality["score"] = score or 50 * passed
    write_json(site / "index.json", canonical.signed(index, key) if key else index)


def install_echo():
    package, origin = download("alice/echo", None)
    return install(package, origin=origin)


def on_terminal(*arguments, answer="y\n", meanwhile=lambda: None):
    """The exit code and all that the terminal showed. The answer is typed once the question has appeared."""
    ours, theirs = pty.openpty()
    shown, asked = b"", False
    with subprocess.Popen([*PROGRAM, "suite", *arguments], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
                if QUESTION.encode() in shown and not asked:
                    asked = True
                    meanwhile()
                    os.write(ours, answer.encode())
    os.close(ours)
    assert b"Traceback" not in shown
    return process.returncode, shown.decode().replace("\r\n", "\n")


def test_install_over_http_and_list_the_score(built):
    with serving(built / "site") as (url, _):
        assert in_process("registry", "add", "main", f"{url}/index.json", "--root-key", ROOT.public).returncode == 0
        assert "installed alice/echo 1.10.0 from main" in in_process("extension", "install", "alice/echo").stdout
        assert in_process("extension", "list").stdout.endswith("quality 50/100 (main)\n")
        assert in_process("extension", "list", "--available").stdout.count("not evaluated (main)") == 2
        assert download("alice/echo@1.9.0", "main")[0].manifest.version == "1.9.0"
        with pytest.raises(RefusedError, match="cannot hold credentials") as refusal:
            add_registry("private", url.replace("//", "//me:canary@"), ROOT.public)
        assert "canary" not in str(refusal.value)
    assert in_process("extension", "list").stdout.endswith("quality 50/100 (main, when installed)\n")


def test_each_build_has_a_higher_sequence_and_only_its_key_can_build(site, tmp_path):
    make_package(tmp_path / "packages/one", key=ALICE)
    assert build(tmp_path).returncode == 0
    assert read_registry("main").sequence == 2
    assert "ERR_REGISTRY_ROLLBACK" in build(tmp_path, "--sequence", 2).stderr
    in_process("extension", "keygen")
    assert "ROOT_KEY_CHANGED" in in_process("registry", "build", "packages", "--out", "site", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"key": None, "passed": 2}, "SIGNATURE_INVALID"),
        ({"key": MALLORY, "sequence": 6}, "SIGNATURE_INVALID"),
        ({"key": MALLORY, "sequence": 6, "rootKey": MALLORY.public}, "ROOT_KEY_CHANGED"),
        ({"sequence": 4}, "ROLLBACK"),
        ({"passed": 2}, "EQUIVOCATION"),
        ({"sequence": 6, "format": 2}, "INDEX_INVALID"),
        ({"sequence": 6, "padding": "x" * 2**23}, "TOO_LARGE"),
    ],
)
def test_a_bad_index_is_refused_and_the_pin_stays(site, changes, code):
    republish(site, sequence=5)
    with serving(site) as (url, _):
        add_registry("main", url, ROOT.public)
        before = Pins.read()
        republish(site, **changes)
        with pytest.raises(EvalError, match=f"ERR_REGISTRY_{code}"):
            install_echo()
        with pytest.raises(EvalError, match=f"ERR_REGISTRY_{code}"):
            add_registry("main", url, changes.get("rootKey", ROOT.public))
    assert Pins.read() == before


def test_an_index_cannot_point_elsewhere_and_an_archive_cannot_be_swapped(site, tmp_path):
    other = Package.load(make_package(tmp_path / "other", key=ALICE, version="1.10.0"))
    (site / "extensions/alice/echo/1.10.0/package.tgz").write_bytes(pack(other.files))
    with pytest.raises(EvalError, match="not the archive that the index vouches for"):
        install_echo()
    extensions = json.loads((site / "index.json").read_bytes())["extensions"]
    extensions["alice/echo"]["versions"]["1.10.0"]["package"] = "../elsewhere.tgz"
    republish(site, sequence=2, extensions=extensions)
    with pytest.raises(EvalError, match="points outside"):
        install_echo()


def test_a_score_that_does_not_add_up_is_not_shown(site):
    install_echo()
    republish(site, sequence=2, passed=1, score=100)
    assert in_process("extension", "list").stdout.endswith("invalid score (main)\n")


def test_approval_needs_a_terminal_and_a_yes_every_time(site):
    install_echo()
    for arguments in (["--installed"], ["--extension", "alice/echo"]):
        piped = in_process("suite", *arguments, stdin="y\n")
        assert (piped.returncode, piped.stdout, "terminal" in piped.stderr) == (2, "", True)
    code, shown = on_terminal("--extension", "alice/echo")
    assert "alice/echo  1.10.0  2 case(s)" in shown
    assert (code, shown.splitlines()[-1]) == (0, "score 50/100 (1 of 2 cases)")
    for answer in ("\n", "\x04"):
        code, shown = on_terminal("--extension", "alice/echo", answer=answer)
        assert (code, "ERR_EXTENSION_EVAL_NOT_APPROVED" in shown, "score" in shown) == (2, True, False)


def test_what_changes_after_the_question_does_not_run(site):
    entry = install_echo().folder / "dist/index.js"
    code, shown = on_terminal("--extension", "alice/echo", "--json", meanwhile=lambda: entry.write_bytes(b""))
    document = json.loads(shown.splitlines()[-1])
    assert (code, document["version"], document["error"]["code"]) == (2, "1.10.0", "ERR_EXTENSION_EVAL_CHANGED")
    code, shown = on_terminal("--installed")
    assert (code, QUESTION in shown, "error ERR_EXTENSION_RUN_TREE_CHANGED" in shown) == (2, False, True)


def test_local_scores_against_the_registry(site, tmp_path):
    assert on_terminal("--installed") == (0, "No extension is installed.\n")
    install_echo()
    install(Package.load(make_package(tmp_path / "local", [case("good")], id="local")))
    install(Package.load(make_package(tmp_path / "bare", id="bare")))
    republish(site, sequence=2, passed=2)
    code, shown = on_terminal("--installed")
    assert (code, shown.count(QUESTION)) == (1, 1)
    assert shown.splitlines()[-5:] == [
        "id          version  local  registry    delta  status",
        "alice/echo  1.10.0   50     100 (main)  -50    REGRESSION",
        "bare        1.0.0    \u2014      \u2014           \u2014      no eval suites",
        "local       1.0.0    100    \u2014           \u2014      no registry score: local install",
        "threshold 5: 1 regression(s)",
    ]
    code, shown = on_terminal("--installed", "--threshold", "50", "--json")
    registry = {"name": "main", "score": 100}
    row = {"id": "alice/echo", "version": "1.10.0", "local": 50, "registry": registry, "delta": -50, "status": "ok"}
    assert (code, json.loads(shown.splitlines()[-1])["results"][0]) == (0, row)
    republish(site, key=None, passed=0)
    code, shown = on_terminal("--installed")
    assert (code, "registry unreadable: ERR_REGISTRY_SIGNATURE_INVALID" in shown) == (2, True)


def test_a_removed_registry_is_no_error_for_what_came_from_it(site):
    install_echo()
    assert in_process("registry", "remove", "main").returncode == 0
    listed = in_process("extension", "list")
    assert (listed.returncode, listed.stdout.endswith("registry removed (main)\n")) == (0, True)
