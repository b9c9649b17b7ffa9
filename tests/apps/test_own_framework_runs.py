"""A stored run may name any npm package as a framework. The app and the case are model-written."""

import json

import pytest

from bnevals_core import ArmSpec, Plan, RefusedError, rescore, run, verify
from support.apps import app_case, page
from support.cli import bn_evals
from support.strict_servers import ChatServer

pytestmark = pytest.mark.browser

PREACT = {"name": "Preact", "packages": ["preact@10", "@preact/signals@2"], "jsx": "preact"}
APP = page("""import { render } from 'preact';
    const draw = (n) => render(<><output>{n}</output><button onClick={() => draw(n + 1)}>Add</button></>, app);
    draw(start)""")


def test_a_folders_packages_are_installed_only_when_allowed(tmp_path, scorer):
    (tmp_path / "cases").mkdir()
    case = app_case(id="count", tier="T3", prompt="Count.", author="model")
    (tmp_path / "cases" / "count.json").write_text(json.dumps(case), "utf-8")
    with ChatServer([APP]) as server:
        plan = Plan(
            models=[f"openaiCompatible:m@{server.url}"],
            arms=[ArmSpec(name="preact", framework=PREACT)],
            corpus=tmp_path / "cases",
            allow_generated=True,
            run_dir=tmp_path / "run",
        )
        folder = run(plan, scorer=scorer).folder

    with pytest.raises(RefusedError, match=r"preact@10.*--allow-packages"):
        verify(folder, allow_unsigned=True)
    with pytest.raises(RefusedError, match=r"preact@10.*--allow-packages"):
        rescore(folder, run_dir=tmp_path / "again")
    done = bn_evals("rescore", "run", "--allow-packages", "--run-dir", "again", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "100.0%" in done.stdout
