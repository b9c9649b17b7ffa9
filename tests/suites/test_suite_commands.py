"""`--command`: a server sees its code and its libraries, and none of the credentials that lie beside them."""

import os
import shutil
import venv

import pytest

from bnevals_core.isolation.choose import choose_backend
from bnevals_core.toolsets.command import Command
from support.packages import ALICE, DATA, case, make_package, reasons, suite_json, write_json, write_suite

PYTHON_SERVER = """
import json, pathlib, sys

def main():
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            path = pathlib.Path(message["params"].get("arguments", {}).get("path", ""))
            text = path.read_text("utf-8") if path.is_file() else "refused"
            result = {"tools": [{"name": "read"}], "content": [{"type": "text", "text": text}]}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
SECRETS = [".env", "prod.env", ".git/config", "config/credentials.json", "tls.pem", "TLS.KEY", "secrets/db"]
SECRETS += ["Secrets/prod/db", "mcp.json", "id_ed25519"]


def with_secrets(folder, *more_cases):
    """Put credentials in a folder and beside it, with a suite that passes only if none can be read."""
    outside = write_json(folder.parent / "outside.json", "canary")
    write_json(folder / "table.json", 1)
    write_json(folder / "keys/tokens.md", 1)
    (folder / "link.json").symlink_to(outside)
    paths = [*SECRETS, "link.json", str(outside), *(str(write_json(folder / name, "canary")) for name in SECRETS)]
    cases = [case(str(number), "read", "refused", path=path) for number, path in enumerate(paths)]
    write_suite(folder, [*cases, case("a word in a name", "read", "1", path="keys/tokens.md"), *more_cases])


def assert_all_pass(*arguments, **options):
    document = suite_json(*arguments, **options)
    assert set(reasons(document).values()) == {None}, document["details"]
    return document["details"]["notes"]


def test_a_server_in_node_modules(tmp_path, sandbox):
    project = tmp_path / "my project"
    data, setting = case("data", "read", "1", path="table.json"), case("setting", "env", "a=b", name="MODE")
    with_secrets(project, data, setting, case("a copy", "write", "done", path="table.json"))
    for name in ("server", ".bin"):
        (project / "node_modules" / name).mkdir(parents=True)
    shutil.copy(DATA / "unruly-server.js", project / "node_modules/library.js")
    (project / "node_modules/server/cli").write_bytes(b"#!/usr/bin/env node\nrequire('library')")
    (project / "node_modules/server/cli").chmod(0o755)
    (project / "node_modules/.bin/unruly").symlink_to("../server/cli")
    notes = assert_all_pass("--command", "unruly", "--env", "MODE=a=b", "--sandbox", sandbox, cwd=project)
    assert set(notes[0].partition(": ")[2].split(", ")) == {
        *("Secrets/", "secrets/", "TLS.KEY", "config/credentials.json", "id_ed25519", "mcp.json", "prod.env"),
        *("tls.pem", "evals/", "link.json", ".env", ".git/"),
    }


@pytest.mark.parametrize("where", [".venv", "."])
def test_a_server_in_a_virtual_environment(tmp_path, where):
    project, source = tmp_path / "project", tmp_path / "checkout" / "source"
    venv.create(project / where, symlinks=True)
    with_secrets(source)
    (source / "tokens.py").write_text(PYTHON_SERVER, encoding="utf-8")
    (source / "pyproject.toml").touch()
    packages = next((project / where).glob("lib/*/site-packages"))
    (packages / "editable.pth").write_text(str(source), encoding="utf-8")
    write_json(packages / "s-1.dist-info/direct_url.json", {"url": source.as_uri(), "dir_info": {"editable": True}})
    program = project / where / "bin/serve"
    program.write_text(f"#!{program.with_name('python')}\nimport tokens\ntokens.main()", encoding="utf-8")
    program.chmod(0o755)
    beside_source = case("beside the source", "read", "refused", path=str(source / ".env"))
    with_secrets(project, case("data", "read", "1", path="table.json"), beside_source)
    assert_all_pass("--package", project, "--command", f"{where}/bin/serve", env={"BNEVALS_SANDBOX": ""})


def test_a_home_folder_is_never_shown(tmp_path):
    home = tmp_path / "home"
    shown = write_json(tmp_path / "more/table.json", 2)
    diary, mounted = (
        case("diary", "read", "refused", path=str(home / "table.json")),
        case("m", "read", "2", path=str(shown)),
    )
    write_json(home / "table.json", "canary")
    write_suite(home, [diary, mounted])
    shutil.copy(DATA / "unruly-server.js", home / "server.js")
    env = {"HOME": str(home)}
    assert_all_pass("--command", f"node server.js {home}", "--mount", shown.parent, cwd=home, env=env)
    refused = suite_json("--command", "node server.js", "--mount", home, cwd=home, env=env)
    assert "holds more than a server needs" in refused["error"]["message"]


@pytest.mark.parametrize("sandbox", ["docker"], indirect=True)
def test_a_server_in_an_image(tmp_path, sandbox):
    project = tmp_path / "project"
    with_secrets(project, case("data", "read", "1", path="table.json"))
    shutil.copy(DATA / "unruly-server.js", project / "server.js")
    image = choose_backend(sandbox).base["Id"]
    assert_all_pass("--package", project, "--command", "node server.js", "--image", image, env={"BNEVALS_SANDBOX": ""})
    refused = suite_json("--package", project, "--command", "sh server.sh", "--sandbox", sandbox)
    assert "needs an --image" in refused["error"]["message"]


@pytest.mark.parametrize("sandbox", ["docker"], indirect=True)
def test_an_image_runs_a_script_from_outside_the_folder(tmp_path, sandbox):
    write_suite(tmp_path / "project", [case("a")])
    make_package(tmp_path / "beside")
    image = ("--image", choose_backend(sandbox).base["Id"], "--sandbox", sandbox)
    assert_all_pass("--command", "node ../beside/dist/index.js", *image, cwd=tmp_path / "project")


def test_paths_in_settings_and_options_lead_to_the_same_files(tmp_path, sandbox):
    project, table = tmp_path / "keys", write_json(tmp_path / "more/table.json", 2)
    write_json(project / "own.json", 1)
    own = case("a project may have any name", "read", "1", path="own.json")
    write_suite(project, [case("env", "setting", "2", name="TABLE"), case("option", "argument", "2", index=2), own])
    shutil.copy(DATA / "unruly-server.js", project / "server.js")
    options = ("--mount", table.parent, "--env", f"TABLE={table}", "--sandbox", sandbox)
    assert_all_pass("--command", f"server.js --table={table}", *options, cwd=project)


def test_npm_start_gets_the_sandbox_that_has_a_shell(tmp_path):
    assert Command(["npm", "start"], tmp_path).sandbox_needed() == "bwrap"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("npx -y server", "network"),
        ("/opt/bin/uv run server.py", ".venv/bin"),
        ("node offline.js", "The sandbox has no network"),
        ("by-pnpm", "shell script of pnpm"),
        ("no-such-server", "no program"),
        ("MODE=a node server.js", "--env"),
        ("server.py", "interpreter"),
        ("managed server.py", "shims/managed"),
        ("node server.js", "--fixture names it: credentials.json"),
    ],
)
def test_a_command_that_cannot_work_says_why(tmp_path, monkeypatch, command, cause):
    write_suite(tmp_path, [case("a")])
    write_json(tmp_path / "credentials.json", {})
    write_json(tmp_path / "shims/managed", 0).chmod(0o755)
    write_json(tmp_path / "node_modules/.bin/by-pnpm", 0).chmod(0o755)
    (tmp_path / "server.py").touch()
    (tmp_path / "server.js").write_bytes(b"require('./credentials.json')")
    (tmp_path / "offline.js").write_bytes(b"throw new Error('getaddrinfo EAI_AGAIN db')")
    monkeypatch.setenv("PATH", f"{tmp_path}/shims", prepend=os.pathsep)
    error = suite_json("--package", tmp_path, "--command", command)["error"]
    assert error["code"] == "ERR_EVAL_START_FAILED"
    assert cause in error["message"]


def test_a_command_does_not_get_round_a_signature(tmp_path):
    package = make_package(tmp_path / "p", [case("a")], key=ALICE)
    write_suite(package, [case("b")])
    error = suite_json("--package", package, "--command", "node dist/index.js")["error"]
    assert error["code"] == "ERR_EVAL_SIGNATURE_INVALID"


def test_a_python_entry_works_in_a_copy_of_its_package(tmp_path):
    package = make_package(tmp_path / "p", [case("a", "read", "kept", path="state")], entry="dist/server.py")
    server = f"{PYTHON_SERVER}\npathlib.Path('state').write_bytes(b'kept')\nmain()"
    (package / "dist/server.py").write_text(server, encoding="utf-8")
    assert_all_pass("--package", package)
    assert not (package / "state").exists()
