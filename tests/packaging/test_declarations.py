"""The pyproject.toml files agree with each other and with the code."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

from bnevals_core import __version__
from support.distributions import PLUGINS, ROOT

CORE = Path("bnevals_core")
# Each of these is imported only by the program whose plugin it is.
HOSTED = {ROOT / CORE / "pytest_plugin.py", ROOT / CORE / "hatch_build.py"}
DISTRIBUTIONS = {
    "bnevals_core": "bn-evals",
    "pydantic_core": "pydantic",
    "pywintypes": "docker",
    "ruamel": "ruamel-yaml",
    "yaml": "pyyaml",
}


def project(folder="."):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imported(folder):
    modules = set()
    for path in set((ROOT / folder).rglob("*.py")) - HOSTED:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    tops = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    return {DISTRIBUTIONS.get(top, top.replace("_", "-")) for top in tops}


@pytest.mark.parametrize("folder", [CORE, *PLUGINS], ids=str)
def test_a_part_declares_exactly_what_it_imports(folder):
    part = project(folder)
    assert imported(folder) - {part["name"]} == {re.match(r"[\w.-]+", line)[0] for line in part["dependencies"]}


def test_the_root_depends_on_exactly_what_its_parts_do():
    needed = {line for folder in [CORE, *PLUGINS] for line in project(folder)["dependencies"]}
    major, minor, _ = __version__.split(".")
    assert needed == {*project()["dependencies"], f"bn-evals>={major}.{minor}.dev0,<{major}.{int(minor) + 1}"}


def test_the_root_has_the_entry_points_of_its_parts():
    bundled = {
        name: ".".join([*folder.parts, module])
        for folder in PLUGINS
        for name, module in project(folder)["entry-points"]["bnevals"].items()
    }
    assert project()["entry-points"] == {**project(CORE)["entry-points"], "bnevals.bundled": bundled}
    assert project()["scripts"] == project(CORE)["scripts"]


def test_every_plugin_has_a_project():
    modules = [*ROOT.glob("bnevals_providers/*/bnevals_*"), *ROOT.glob("bnevals_assertions/*/*.py")]
    assert {path.parent.relative_to(ROOT) for path in modules} == set(PLUGINS)


def test_all_parts_have_one_version_and_one_oldest_python():
    assert {project(folder)["version"] for folder in [".", *PLUGINS]} == {__version__}
    assert project(CORE)["version"] == f"{__version__}.dev0+core"
    assert {project(folder)["requires-python"] for folder in [CORE, *PLUGINS]} == {project()["requires-python"]}
