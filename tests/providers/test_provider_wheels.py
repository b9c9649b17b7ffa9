"""Each provider builds as a wheel of its own, which names what it imports and uses only the public API."""

import ast
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

FOLDERS = sorted(path.parent for path in Path(__file__).parents[2].glob("bnevals_providers/*/pyproject.toml"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_provider_is_a_wheel_of_its_own(folder, tmp_path):
    module = f"bnevals_{folder.name}"
    (built,) = WheelBuilder(str(folder)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(built) as wheel:
        files = {Path(name).name: wheel.read(name).decode("utf-8") for name in wheel.namelist()}
    assert f"{folder.name} = {module}" in files["entry_points.txt"]
    nodes = list(ast.walk(ast.parse(files[f"{module}.py"])))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for name in imported - {"bnevals_core", "pydantic"}:
        assert name.partition(".")[0] in sys.stdlib_module_names or f"Requires-Dist: {name}>=" in files["METADATA"]
