"""What `bn-evals suite` does once its options are known to fit: score, record, or compare."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from bnevals_core.reports.output import unwritable
from bnevals_core.suites import display
from bnevals_core.suites.caller import Limits
from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.installed import beside_registries, score_installed
from bnevals_core.suites.packages.installs import Install, Installs
from bnevals_core.suites.recorder import DEFAULT_OUT
from bnevals_core.suites.report import SuiteReport
from bnevals_core.suites.runner import SuiteRunner, Target
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.files import to_json, write_atomically
from bnevals_core.support.text import inert

GATE_FAILED = 1


@dataclasses.dataclass
class SuiteCommand:
    """The command's options. Each action returns the exit code."""

    package: Path | None
    suite: str | None
    command: list[str] | None
    image: str | None
    args: Sequence[str]
    env: dict[str, str]
    fixtures: Sequence[Path]
    mounts: Sequence[Path]
    record: Path | None
    out: str | None
    force: bool
    extension: str | None
    installed: bool
    threshold: int
    bundled_engine: bool
    min_score: int
    junit: Path | None
    as_json: bool
    case_timeout: int
    sandbox: str | None
    _about: dict[str, Any] = dataclasses.field(init=False, default_factory=dict)
    """The installed extension that a JSON refusal is about."""

    @property
    def _limits(self) -> Limits:
        return Limits(case=self.case_timeout)

    def run(self) -> int:
        """Score, record or compare, and report a refusal in the form that was asked for."""
        self._check_terminal_and_output()
        # However this run ends, the last one's report must not pass for its own.
        self._write_junit(display.refusal_junit(EvalError(Code.INTERNAL, "The run did not finish.")))
        try:
            if self.installed:
                return self._compare()
            if self.extension is not None:
                return self._score_extension(self.extension)
            return self._record(self.record) if self.record else self._score()
        except BrokenPipeError:
            raise
        except EvalError as error:
            return self._refuse(error)
        except Exception as error:
            # A plugin's rubric may raise anything, and a traceback's exit code would read as a failed gate.
            known = isinstance(error, BnEvalsError | OSError)
            return self._refuse(EvalError(Code.INTERNAL, str(error) if known else repr(error)))

    def _check_terminal_and_output(self) -> None:
        if (self.installed or self.extension is not None) and not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise RefusedError(
                "Running an installed extension needs your approval, so input and output must be a terminal. "
                "In a script, use --package."
            )
        if self.junit and (problems := unwritable(self.junit)):
            raise RefusedError(*problems)

    def _write_junit(self, content: str) -> None:
        if self.junit:
            self.junit.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.junit.resolve(), content)

    def _refuse(self, error: EvalError) -> int:
        if self.as_json:
            click.echo(to_json({**self._about, "ok": False, "error": error.document()}))
        if said := error.stderr if self.as_json else f"eval failed: {error}":
            click.echo(inert(said), err=True)
        self._write_junit(display.refusal_junit(error))
        return error.exit_code

    def _runner(self) -> SuiteRunner:
        options = {field.name: getattr(self, field.name) for field in dataclasses.fields(SuiteRunner)}
        options["package"] = self.package or Path()
        return SuiteRunner(**options)

    def _score(self) -> int:
        if self.bundled_engine:
            report = Target.of_bundled_engine().score(self.sandbox, self._limits)
        else:
            report = self._runner().run(self.suite, hide=[self.junit] if self.junit else [])
        return self._show({"ok": True, "extensionId": report.id, "version": report.version}, report)

    def _show(self, header: dict[str, Any], report: SuiteReport) -> int:
        self._write_junit(display.report_junit(report))
        # Said first, so that the score is the last line on a terminal too.
        if failed := report.score < self.min_score:
            click.echo(f"The score is below --min-score {self.min_score}.", err=True)
        click.echo(to_json(header | report.document()) if self.as_json else display.report_text(report))
        return GATE_FAILED if failed else 0

    def _record(self, inputs: Path) -> int:
        recording = self._runner().record(inputs, DEFAULT_OUT if self.out is None else self.out, force=self.force)
        click.echo(to_json(recording.document()) if self.as_json else display.recording_text(recording))
        return 0

    def _score_extension(self, extension_id: str) -> int:
        self._about = {"id": extension_id, "version": None}
        record = Installs.read().find(extension_id)
        self._about["version"] = record.version
        outcome = score_installed([record], _ask, self.sandbox, self._limits)[record.id]
        if isinstance(outcome, EvalError):
            raise outcome
        return self._show({**self._about, "ok": True}, outcome)

    def _compare(self) -> int:
        records = Installs.read().in_order()
        rows = beside_registries(records, score_installed(records, _ask, self.sandbox, self._limits), self.threshold)
        # A registry that cannot be read, or is forged, must not pass for one that shows no regression.
        problems = [f"{row.record.id}: {row.error}" for row in rows if row.error]
        problems += dict.fromkeys(row.standing.problem for row in rows if row.standing.problem)
        for problem in problems:
            click.echo(inert(problem), err=True)
        if self.as_json:
            click.echo(to_json({"threshold": self.threshold, "results": [row.document() for row in rows]}))
        else:
            click.echo(display.comparison_text(rows, self.threshold) if rows else "No extension is installed.")
        if problems:
            return RefusedError.exit_code
        return GATE_FAILED if any(row.status == "regression" for row in rows) else 0


def _ask(runnable: Sequence[tuple[Install, int]]) -> bool:
    click.echo("These extensions will run their own suites, in a sandbox with no network and no credentials:")
    click.echo(display.table([("", record.id, record.version, f"{cases} case(s)") for record, cases in runnable]))
    click.echo("Run them this once? [y/N] ", nl=False)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
