"""--engine: which modules get bundled, and how they are identified."""

import json
import shutil

import pytest

from bnevals_core import EngineError, Scorer
from bnevals_core.isolation.bundles import prepare
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.engines import read_engine
from bnevals_core.isolation.sources import SOURCES
from bnevals_core.toolsets.engine import EngineTools
from support.engines import amend, append, copy_engine, npm_registry, stamp

pytestmark = pytest.mark.usefixtures("own_cache")

CASE = {"id": "c", "state": {"n": 41}, "assertions": [{"type": "hydrated_contains", "value": "42"}]}
TEMPLATE = "<p>{{ n() + 1 }}</p>"


def prepared(engine):
    return prepare(engine, choose_backend())


def library(folder, name, version, code, **manifest):
    folder.mkdir(parents=True)
    (folder / "package.json").write_text(json.dumps({"name": name, "version": version, **manifest}), "utf-8")
    (folder / "index.js").write_text(code, "utf-8")


def test_a_checkout_is_what_scores(sandbox, tmp_path):
    stamp(copy_engine(tmp_path / "my checkout é/packages"))
    with Scorer(sandbox=sandbox, engine=tmp_path / "my checkout é") as scorer:
        score = scorer.score(TEMPLATE, CASE)
    assert score.passed and score.html.endswith("stamped")
    assert (scorer.engine.name, scorer.engine.version) == ("path", "7.0.0")
    assert str(tmp_path) not in scorer.engine.model_dump_json()


def test_the_digest_follows_the_code_and_not_its_place_or_line_endings(bundled, tmp_path):
    packages = copy_engine(tmp_path / "node_modules/@basenative")
    (packages / "runtime/signals.test.js").write_text("never imported", "utf-8")
    for file in packages.rglob("*.js*"):
        mark = b"" if file.name == "bin.js" else b"\xef\xbb\xbf"
        file.write_bytes(mark + file.read_bytes().replace(b"\n", b"\r\n"))
    before = prepared(tmp_path)
    assert before.engine.digest == bundled.engine.digest
    assert prepared(tmp_path) == before

    append(packages / "runtime/signals.js", "globalThis.changed = 'a new line';")
    after = prepared(tmp_path)
    assert after.engine.digest != before.engine.digest
    assert b"a new line" in (after.folder / "shim.js").read_bytes()


def test_by_default_the_working_folder_s_packages_are_used_only_if_all_four_are_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    packages = copy_engine(tmp_path / "node_modules/@basenative")
    assert [read_engine(engine, None)[0] for engine in (None, "bundled")] == ["path", "bundled"]
    shutil.rmtree(packages / "mcp")
    assert read_engine(None, None)[0] == "bundled"


def test_each_package_gets_its_own_version_of_a_library_through_links(tmp_path):
    packages, store = copy_engine(tmp_path / "packages"), tmp_path / "store"
    library(store / "one/node_modules/word", "word", "1.0.0", "export default 'one'")
    library(store / "two/node_modules/word", "word", "2.0.0", "export default 'two'")
    relay = "export { default } from 'word'"
    library(store / "two/node_modules/relay", "relay", "3.0.0", relay, dependencies={"word": "2"})
    (packages / "server/node_modules").mkdir()
    (packages / "server/node_modules/word").symlink_to(store / "one/node_modules/word")
    (packages / "server/node_modules/relay").symlink_to(store / "two/node_modules/relay")
    amend(packages / "server/package.json", version="7.1.0", dependencies={"word": "1", "relay": "3"})
    stamp(packages, "`${a} ${b}`", "import a from 'word'; import b from 'relay';")
    with Scorer(engine=tmp_path) as scorer:
        assert scorer.score(TEMPLATE, CASE).html.endswith("one two")
    assert scorer.engine.packages["word"] == "1.0.0"
    assert scorer.engine.version == "validate 7.0.0, server 7.1.0, runtime 7.0.0, mcp 7.0.0"


def test_every_missing_package_is_named(tmp_path):
    packages = copy_engine(tmp_path / "packages")
    shutil.rmtree(packages / "mcp")
    amend(packages / "server/package.json", name="my-own-server")
    with pytest.raises(EngineError, match=r"lacks @basenative/server, @basenative/mcp\."):
        prepared(tmp_path)


@pytest.mark.parametrize(
    ("file", "code", "message"),
    [
        ("server/index.js", "import 'left-pad';", r'@basenative/server/index.js:\d+: Could not resolve "left-pad"'),
        ("server/package.json", "}", r"server.package.json is not"),
    ],
)
def test_a_broken_engine_is_an_error_that_says_where(tmp_path, file, code, message):
    append(copy_engine(tmp_path / "packages") / file, code)
    with pytest.raises(EngineError, match=message):
        prepared(tmp_path)


@pytest.mark.parametrize("engine", ["bundle", "npm:", "npm:file:../x", "npm:user/repo", "npm:x.tgz", "npm:--force"])
def test_what_names_no_engine_is_refused(engine):
    with pytest.raises(EngineError, match="--engine"):
        prepared(engine)


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """What the registry will serve. npm reads none of the developer's settings."""
    monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "no-npmrc"))
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    stamp(copy_engine(tmp_path / "published"))
    return tmp_path / "published"


def test_npm_packages_are_installed_once_and_their_scripts_never_run(sandbox, packages, tmp_path, monkeypatch):
    monkeypatch.setenv("EVIDENCE", str(tmp_path / "ran"))
    with npm_registry(packages) as (url, asked):
        monkeypatch.setenv("npm_config_registry", url)
        with Scorer(sandbox=sandbox, engine="npm:7.0.0") as scorer:
            score = scorer.score(TEMPLATE, CASE)
        asked.clear()
        assert prepared("npm:7.0.0").engine == scorer.engine and asked == []
    assert score.passed and score.html.endswith("stamped")
    assert (scorer.engine.name, scorer.engine.version) == ("npm", "7.0.0")
    assert not (tmp_path / "ran").exists()


def test_a_tag_is_looked_up_every_time(packages, monkeypatch):
    with npm_registry(packages) as (url, asked):
        monkeypatch.setenv("npm_config_registry", url)
        for _ in range(2):
            asked.clear()
            assert prepared("npm:latest").engine.version == "7.0.0"
            assert "/@basenative/server" in asked


def test_a_package_that_the_registry_lacks_is_named_and_its_password_is_not(packages, monkeypatch):
    shutil.rmtree(packages / "validate")
    with npm_registry(packages) as (url, _):
        monkeypatch.setenv("npm_config_registry", url.replace("//", "//user:canary@"))
        with pytest.raises(EngineError, match=r"@basenative/validate@7\.0\.0") as raised:
            prepared("npm:7.0.0")
    assert "canary" not in str(raised.value)


def test_our_validator_and_tools_can_stand_in_beside_packages_laid_out_otherwise(tmp_path):
    packages = copy_engine(tmp_path / "packages")
    for module in ("runtime", "server"):
        shutil.copytree(SOURCES / "engine", packages / module / "src")
        (packages / module / "index.js").unlink()
        exports = {".": f"./src/{module}/index.js", "./shared/expression": "./src/runtime/shared/expression.js"}
        amend(packages / module / "package.json", exports=exports)
    shutil.rmtree(packages / "runtime/shared")
    with Scorer(engine=tmp_path) as scorer:
        assert scorer.score(TEMPLATE, CASE).passed
        assert len(EngineTools(scorer.pool).listing()) == 4


def test_inside_a_checkout_the_default_is_that_checkout(tmp_path, monkeypatch):
    packages = copy_engine(tmp_path / "packages")
    (tmp_path / "packages/evals/prompts").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "packages/evals")
    assert read_engine(None, None) == read_engine(str(tmp_path), None)
    assert read_engine("bundled", None)[0] == "bundled"
    shutil.rmtree(packages / "mcp")
    with pytest.raises(EngineError, match="lacks @basenative/mcp"):
        read_engine(None, None)
