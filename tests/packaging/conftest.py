"""A copy of the work tree, as untidy as a used one, and what is built from it."""

import shutil

import pytest

from support.corpora import write_files
from support.distributions import ROOT, build

LITTER = [
    ".bn-evals/run/litter.jsonl",
    ".env.litter",
    "litter.html",
    "prompts/litter.json",
    "fixtures/litter.html",
    "bnevals_core/.litter.swp",
    "bnevals_core/__pycache__/litter.pyc",
    "bnevals_providers/ollama/dist/litter.whl",
    "sandbox/node_modules/litter/index.js",
]


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout") / "bn evals"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))
    shutil.copy(ROOT / ".gitignore", copy)
    write_files(copy, dict.fromkeys(LITTER, ""))
    return copy


@pytest.fixture(scope="session")
def wheel(checkout, tmp_path_factory):
    return build(checkout, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def sdist(checkout, tmp_path_factory):
    return build(checkout, tmp_path_factory.mktemp("sdist"), "sdist")
