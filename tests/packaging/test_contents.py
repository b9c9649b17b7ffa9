"""What the wheels and the sdist hold, and what they must not."""

import re
import tarfile

import pytest

from support.distributions import PLUGINS, ROOT, build, unpacked, uv

LICENCE = (ROOT / "LICENSE").read_bytes()
JUNK = re.compile(r"litter|node_modules|eslint|tsconfig|__pycache__|(^|/)(tests/|\.(?!gitignore$))")


def package(wheel, prefix):
    return {name: content for name, content in unpacked(wheel).items() if name.startswith(prefix)}


def test_the_wheel_holds_all_that_is_read_at_run_time(checkout, wheel):
    files = unpacked(wheel)
    assert files["dist-info/licenses/LICENSE"] == LICENCE
    wanted = {
        "bnevals_core": ["py.typed", "__init__.pyi", "demo/*/*", "scoring/vectors/*", "reports/assets/*"],
        "sandbox": ["Dockerfile", "package*.json", "build/*", "engine/**/*.js*", "worker/**/*.?s", "mcp-server/*"],
    }
    for folder, place in [("bnevals_core", "bnevals_core"), ("sandbox", "bnevals_core/_sandbox")]:
        for pattern in wanted[folder]:
            paths = [path for path in (checkout / folder).glob(pattern) if path.is_file()]
            assert paths, pattern
            for path in paths:
                assert files[f"{place}/{path.relative_to(checkout / folder)}"] == path.read_bytes()


def test_the_wheel_holds_no_junk(wheel):
    names = list(unpacked(wheel))
    assert [name for name in names if JUNK.search(name) or name.endswith(("pyproject.toml", "hatch_build.py"))] == []
    tops = {name.partition("/")[0] for name in names}
    assert tops == {"bnevals_core", "bnevals_providers", "bnevals_assertions", "dist-info"}


def test_the_sdist_holds_no_junk_and_no_corpus(sdist):
    with tarfile.open(sdist) as archive:
        names = [name.partition("/")[2] for name in archive.getnames()]
    assert {"LICENSE", "README.md", "docs/installing.md"} <= set(names)
    assert [name for name in names if JUNK.search(name) or name.startswith(("prompts/", "fixtures/"))] == []


def test_the_sdist_gives_the_same_wheel(sdist, wheel, tmp_path):
    assert unpacked(build(sdist, tmp_path)) == unpacked(wheel)


def test_the_core_alone_is_the_full_wheel_without_its_plugins(checkout, wheel, tmp_path):
    core = build(checkout / "bnevals_core", tmp_path)
    assert package(core, "bnevals_") == package(wheel, "bnevals_core/")
    assert unpacked(core)["dist-info/licenses/LICENSE"] == LICENCE


def test_the_core_alone_refuses_to_build_an_sdist_that_would_lack_the_sandbox(checkout, tmp_path):
    done = uv("build", "--sdist", "--out-dir", tmp_path, checkout / "bnevals_core", code=1)
    assert "builds only as a plain wheel" in done.stderr


@pytest.mark.parametrize("folder", PLUGINS, ids=str)
def test_a_plugin_is_a_wheel_of_its_own(checkout, folder, tmp_path):
    files = unpacked(build(checkout / folder, tmp_path))
    module = f"bnevals_{folder.name}"
    assert {name.partition("/")[0].removesuffix(".py") for name in files} == {"dist-info", module}
    assert not any(map(JUNK.search, files))
    assert files["dist-info/entry_points.txt"].decode("utf-8") == f"[bnevals]\n{folder.name} = {module}\n"
    assert files["dist-info/licenses/LICENSE"] == LICENCE
