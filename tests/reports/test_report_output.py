import json
import subprocess
import sys

import pytest

from bnevals_core import RefusedError, render_report, write_report
from bnevals_core.reports.output import FORMATS, check_output
from support.cli import bn_evals
from support.made_runs import hostile_run, make_run
from support.stored_runs import write_run

RUN = make_run({("m", False): "PFV", ("m", True): "PPF"})


def test_checking_changes_nothing(tmp_path):
    (tmp_path / "old.md").write_text("kept", encoding="utf-8")
    assert [check_output(tmp_path / name) for name in ("old.md", "new.JSON", "a/b/new.html")] == [[], [], []]
    assert [path.name for path in tmp_path.iterdir()] == ["old.md"]
    assert (tmp_path / "old.md").read_text(encoding="utf-8") == "kept"


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("a.txt", "must end in one of .md, .json, .html, .csv, .xml"),
        ("folder.md", "not a file"),
        ("file/a.md", "cannot be written"),
        ("x" * 300 + ".md", "too long"),
        ("run/manifest.json", "part of a run"),
    ],
)
def test_a_bad_output_is_refused(tmp_path, name, problem):
    (tmp_path / "folder.md").mkdir()
    (tmp_path / "file").touch()
    write_run(RUN, tmp_path / "run")
    assert problem in check_output(tmp_path / name)[0]
    with pytest.raises(RefusedError, match=problem):
        write_report(RUN, tmp_path / name)


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link.md").symlink_to(tmp_path / "site" / "real.md")
    write_report(RUN, tmp_path / "link.md")
    assert (tmp_path / "site" / "real.md").read_text(encoding="utf-8") == render_report(RUN, "md")


def test_an_unknown_format_is_refused():
    with pytest.raises(RefusedError, match="md, json"):
        render_report(RUN, "pdf")


def test_report_rebuilds_every_format_with_no_sandbox(tmp_path):
    stored = write_run(RUN, tmp_path / "run")
    outs = [argument for ending in FORMATS for argument in ("--out", f"out/r.{ending}")]
    done = bn_evals("report", "run", *outs, cwd=tmp_path, env={"PATH": "", "DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert done.returncode == 0
    assert "66.7%" in done.stdout
    for ending in FORMATS:
        assert (tmp_path / f"out/r.{ending}").read_bytes().decode("utf-8") == render_report(stored, ending)


def test_report_prints_one_format_and_exits_3_if_incomplete(tmp_path):
    write_run(make_run({("m", False): "PE"}), tmp_path)
    done = bn_evals("report", tmp_path, "--format", "json")
    assert done.returncode == 3
    assert json.loads(done.stdout)["complete"] is False


def test_report_works_on_a_legacy_console(tmp_path):
    write_run(hostile_run(), tmp_path / "run")
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
    done = bn_evals("report", "run", "--out", "r.html", "--out", "r.csv", cwd=tmp_path, env=legacy)
    assert (done.returncode, done.stderr.splitlines()[-2:]) == (3, ["Wrote r.html", "Wrote r.csv"])
    assert "bnevals_core" not in done.stderr, "a file of ours was opened without an encoding"


def test_report_refuses_before_it_writes(tmp_path):
    write_run(RUN, tmp_path / "run")
    done = bn_evals("report", "run", "--out", "a.md", "--out", "b.txt", "--out", "c.pdf", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("must end in") == 2
    assert not (tmp_path / "a.md").exists()
    done = bn_evals("report", "nowhere", cwd=tmp_path)
    assert done.returncode == 2
    assert "not a run" in done.stderr


def test_markdown_and_json_import_no_library_of_another_format(tmp_path):
    write_run(RUN, tmp_path)
    script = (
        "import sys, bnevals_core as b; [b.render_report(b.load_run(sys.argv[1]), f) for f in ('md', 'json')];"
        "print(*{'jinja2', 'rich', 'docker', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b""
