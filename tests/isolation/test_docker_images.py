"""Where Docker's images come from, and that they do not pile up. No test pulls from a real registry."""

import json
import os
import secrets
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bnevals_core import NoSandboxError, SandboxError
from bnevals_core.isolation.backend import MEMORY_LIMIT, PROCESS_LIMIT, Launch
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.docker import images
from bnevals_core.isolation.docker.archives import packed, packed_code, unpack
from bnevals_core.isolation.host import find_node
from bnevals_core.support.files import digest
from support.cli import bn_evals
from support.confined import containers_of, evaluate, running
from support.engines import copy_engine, npm_registry, serving

pytestmark = pytest.mark.parametrize("sandbox", ["docker"], indirect=True)


def make_image(backend, name, files, changes):
    if not images.find(backend.api, name):
        with packed({**find_node().files, **files}) as archive:
            backend.api.import_image_from_data(archive, *name.split(":"), changes=changes)
    return name


def test_a_container_has_its_limits_no_log_and_no_path_of_the_host(backend, tmp_path):
    before = set(containers_of(os.getpid()))
    with running(backend, "process.stdin.resume()", folders={"/data": tmp_path}):
        (name,) = set(containers_of(os.getpid())) - before
        about = backend.api.inspect_container(name)
    host = about["HostConfig"]
    assert (host["Memory"], host["PidsLimit"], host["LogConfig"]["Type"]) == (MEMORY_LIMIT, PROCESS_LIMIT, "none")
    assert about["Mounts"] == [] and str(tmp_path) not in json.dumps(about)
    assert name not in containers_of(os.getpid())


def test_a_container_that_cannot_start_is_removed(backend):
    before = set(containers_of(os.getpid()))
    with pytest.raises(SandboxError, match="no-such-program"):
        backend.start(Launch(["no-such-program"]))
    assert set(containers_of(os.getpid())) <= before


def test_an_image_s_own_settings_do_not_loosen_the_sandbox(backend, monkeypatch):
    changes = ["ENV PATH=/opt/node/bin OWN=yes", "USER root", 'ENTRYPOINT ["absent"]', 'CMD ["extra"]', "VOLUME /store"]
    name = make_image(backend, f"bn-evals-test:loose-{find_node().version}", {}, changes)
    probe = "[process.env.OWN, process.getuid(), process.argv.length, attempt(() => fs.writeFileSync('/store/x', ''))]"
    assert evaluate(backend, probe, image=name) == ["yes", 65534, 1, "EROFS"]
    monkeypatch.setenv("BNEVALS_BASE_IMAGE", name)
    assert evaluate(choose_backend("docker"), probe) == [None, 65534, 1, "EROFS"]


def test_a_failed_pull_falls_back_to_the_host_s_node_and_is_not_tried_again(backend, monkeypatch):
    tag = f"bn-evals-test:{secrets.token_hex(4)}"
    monkeypatch.delenv("BNEVALS_BASE_IMAGE", raising=False)
    monkeypatch.setattr(images, "_host_tag", lambda node: tag)
    with serving({}) as (address, asked):
        monkeypatch.setattr(images, "official_base", lambda: f"{address}/node:22")
        try:
            assert evaluate(choose_backend("docker"), "process.version") == find_node().version
            assert asked
            asked.clear()
            choose_backend("docker")
            assert asked == []
        finally:
            backend.api.remove_image(tag)


def test_a_named_image_that_cannot_be_pulled_is_not_replaced(backend, monkeypatch):
    with serving({}) as (address, _):
        with pytest.raises(SandboxError, match="Docker could not start"):
            backend.start(Launch(["node"], image=f"{address}/mine:1"))
        monkeypatch.setenv("BNEVALS_BASE_IMAGE", f"{address}/mine:1")
        with pytest.raises(NoSandboxError, match="mine:1 cannot be pulled"):
            choose_backend("docker")


def test_images_of_folders_do_not_pile_up_and_a_dropped_one_is_made_again(backend, tmp_path, monkeypatch):
    # A kind of its own, so that the images of tests running beside this one are left alone.
    kind = f"test-{secrets.token_hex(4)}"
    monkeypatch.setattr(images, "_FILES", kind)
    monkeypatch.setattr(images, "_KEPT_IMAGES", 2)
    try:
        for text in [f"{kind} {n}" for n in (1, 2, 3, 4, 1)]:
            (tmp_path / "file").write_text(text, "utf-8")
            assert evaluate(backend, "fs.readFileSync('/a/file', 'utf8')", folders={"/a": tmp_path}) == text
        assert len(backend.api.images(filters={"label": f"bn-evals.image={kind}"})) == 2
    finally:
        images.prune(backend.api, kind, 0)


def test_an_edit_to_a_copy_does_not_bake_the_libraries_again(backend, tmp_path, monkeypatch):
    baked, bake = [], images.bake
    monkeypatch.setattr(images, "bake", lambda *given: (baked.extend(given[2]), bake(*given)))
    for name in ("libraries", "project"):
        (tmp_path / name).mkdir()
    (tmp_path / "libraries/file").write_text(library := secrets.token_hex(), "utf-8")
    launch = {"folders": {"/a": tmp_path / "libraries"}, "copies": {"/tmp/b": tmp_path / "project"}}
    for text in ("before", "after"):
        (tmp_path / "project/file").write_text(text, "utf-8")
        read = "['/a/file', '/tmp/b/file'].map((file) => fs.readFileSync(file, 'utf8'))"
        assert evaluate(backend, read, **launch) == [library, text]
    assert baked.count("/a") == 1


def test_two_runs_can_make_the_same_image_at_once(sandbox, tmp_path):
    (tmp_path / "file").write_text(text := secrets.token_hex(), "utf-8")

    def run(_):
        return evaluate(choose_backend(sandbox), "fs.readFileSync('/a/file', 'utf8')", folders={"/a": tmp_path})

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(run, range(2))) == [text] * 2


def test_an_archive_from_a_container_cannot_write_outside_its_folder(sandbox, tmp_path):
    unpack([packed_code({"../escaped": b"x", "kept/file": b"y"}, "")], tmp_path / "inside")
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / "inside/kept/file"]


@pytest.fixture
def without_node(backend, tmp_path):
    """The environment of a user with Docker and no Node. The base image has this machine's Node, npm and trust."""
    npm = Path(shutil.which("npm")).resolve().parent.parent
    launcher = tmp_path / "npm"
    launcher.write_text("#!/opt/node/bin/node\nrequire('/opt/npm/bin/npm-cli.js');\n", "utf-8")
    launcher.chmod(0o755)
    files = {f"/opt/npm/{file.relative_to(npm)}": str(file.resolve()) for file in npm.rglob("*") if file.is_file()}
    files["/opt/node/bin/npm"] = str(launcher)
    changes = ["ENV PATH=/opt/node/bin HOME=/root"]
    if certificates := os.environ.get("NODE_EXTRA_CA_CERTS"):
        files["/opt/trust.pem"] = os.path.realpath(certificates)
        changes.append("ENV NODE_EXTRA_CA_CERTS=/opt/trust.pem")
    registry = subprocess.check_output(["npm", "config", "get", "registry"], encoding="utf-8").strip()
    return {
        "BNEVALS_BASE_IMAGE": make_image(
            backend, f"bn-evals-test:npm-{digest([find_node().version, changes])[:8]}", files, changes
        ),
        "BNEVALS_CACHE": str(tmp_path / "cache"),
        "PATH": str(tmp_path / "nothing"),
        "npm_config_registry": registry,
    }


def test_a_docker_user_needs_no_node(without_node, bundled, tmp_path):
    case = {"id": "c", "state": {"n": 41}, "assertions": [{"type": "hydrated_contains", "value": "42"}]}
    line = json.dumps({"case": case, "template": "<p>{{ n() + 1 }}</p>"})
    done = bn_evals("score", "--sandbox", "docker", stdin=line, env=without_node)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["passed"]
    (built,) = tmp_path.glob("cache/bundles/*/out/engine.json")
    assert json.loads(built.read_bytes())["digest"] == bundled.engine.digest

    with npm_registry(copy_engine(tmp_path / "published")) as (url, asked):
        environment = {**without_node, "npm_config_registry": url}
        done = bn_evals("score", "--sandbox", "docker", "--engine", "npm:7.0.0", stdin=line, env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["passed"] and "/@basenative/server.tgz" in asked
