import pytest

from bnevals_core import render_report
from bnevals_core.reports.output import FORMATS
from bnevals_core.reports.terminal import print_summary


@pytest.fixture(params=[*FORMATS, "terminal"])
def report(request, capsys, monkeypatch):
    """Renders a run in each format, with any wrapping undone."""
    monkeypatch.setenv("COLUMNS", "80")

    def render(run):
        if request.param != "terminal":
            return render_report(run, request.param)
        print_summary(run, full=True)
        return capsys.readouterr().out.replace("\n  ", " ")

    return render
