"""A run's signature: what it covers, how it is made, and what has changed since."""

import json
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bnevals_core.audit.contents import Contents, read_contents, require_run
from bnevals_core.audit.findings import Finding, Findings, abridged
from bnevals_core.audit.journal import PARTS
from bnevals_core.audit.reports import false_reports, report_format
from bnevals_core.model.result import Key
from bnevals_core.runs.scorer_info import report_code
from bnevals_core.runs.scoring import stored_cases
from bnevals_core.stats.summary import Summary, summarize
from bnevals_core.store.folder import MANIFEST, SIGNATURE, locked
from bnevals_core.store.formats import ARMS_OF_FORMAT_1, FORMAT, PROMPTS_OF_FORMAT_1, format_of
from bnevals_core.store.run import Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest, to_json, within, write_atomically
from bnevals_core.support.signing import default_key_path, load_key, verifies
from bnevals_core.support.values import Value

# One key also signs packages and registries, and no signature of theirs may pass for a run's.
_DOMAIN = b"bn-evals run\n"
_RATES = ("passed", "scored", "errors", "pass_rate", "low", "high", "drift_rate")
_STRICT_RATES = ("doubtful", "strict_pass_rate")
_LIFT = ("lift", "low", "high")
_STRICT_LIFT = ("strict_lift", "worst_lift", "best_lift", "verdict")
_GAP = ("gap", "strict_gap", "low", "high", "verdict")

Figures = dict[str, float | int | str | None]


class Statement(Value):
    """What is signed. `files` covers every byte; the short digests serve only to name what changed."""

    format: int = FORMAT
    key: str
    signed: str
    report_code: str | None = None
    """A digest of the code whose reports the folder's were."""
    totals: dict[str, Figures]
    files: dict[str, str]
    manifest: dict[str, str]
    cases: dict[str, str]
    results: list[tuple[str, str, str, int, str, str, str] | tuple[str, str | bool, str, int, str, str]]
    """Model, arm, case and sample, then the digests of its parts. Format 1 has none of the attempts."""


def sign(
    folder: str | os.PathLike[str], key: str | os.PathLike[str] | None = None, *, allow_errors: bool = False
) -> Run:
    """Sign the run in `folder` with the private key in the file `key`, or the default one, and return the run.

    Raises `RefusedError` for a demonstration, and for whatever `verify` would reject without scoring anything.
    """
    return signed_contents(Path(folder), None if key is None else Path(key), allow_errors=allow_errors)[0]


def signed_contents(folder: Path, key: Path | None, *, allow_errors: bool) -> tuple[Run, Contents]:
    """`sign`, which also gives all that the folder was found to hold."""
    require_run(folder)
    with locked(folder):
        found = Findings()
        contents = read_contents(folder, found)
        manifest, run = contents.setup.manifest if contents.setup else contents.manifest, contents.run
        if manifest and manifest.demonstration:
            raise RefusedError(f"{folder} is a demonstration: a model wrote its cases, so it cannot be signed.")
        signer = load_key(key)
        problems = []
        if within(key or default_key_path(), folder):
            problems.append(f"The private key is inside {folder}, and would be published with it. Move it out.")
        if found.faults or not run:
            advice = (
                "Finish an unfinished run with the command that began it. A reused --run-dir can keep answers that "
                "its table leaves out: `bn-evals rescore` makes a copy without them."
            )
            raise RefusedError(f"{folder} would not verify:", *abridged(found.faults, 5), advice, *problems)
        stored_cases(run.cases)
        summary = summarize(run)
        problems += abridged(false_reports(contents.files, run, summary))
        if found.gaps and not allow_errors:
            advice = "The command that began the run asks for those again. --allow-errors signs it as it is."
            problems += [f"{folder} is incomplete:", *abridged(found.gaps, 5), advice]
        if problems:
            raise RefusedError(*problems)
        statement = state(contents, summary, signer.public).model_dump()
        write_atomically(folder / SIGNATURE, _laid_out({"signature": signer.sign(message(statement)), **statement}))
    return run, contents


def state(contents: Contents, summary: Summary, key: str) -> Statement:
    """What the holder of the public `key` signs of a folder."""
    return Statement(
        key=key,
        signed=datetime.now(UTC).isoformat(timespec="seconds"),
        report_code=report_code(),
        totals=_totals(summary, FORMAT),
        files=_signed_files(contents),
        manifest=_fields(contents),
        cases=_cases(contents),
        results=[(*key, reply, score, attempts) for key, (reply, score, attempts) in _results(contents).items()],
    )


def message(statement: Mapping[str, Any]) -> bytes:
    """The bytes that are signed. They come from the data, so the file's layout and line endings are free."""
    return _DOMAIN + to_json(statement, sort_keys=True).encode("ascii")


def _laid_out(statement: dict[str, Any]) -> str:
    """JSON with a line for each result, not for each part of one."""
    head = to_json({name: value for name, value in statement.items() if name != "results"}, indent=2).removesuffix(
        "\n}"
    )
    rows = ",\n".join(f"    {to_json(row)}" for row in statement["results"])
    return f'{head},\n  "results": [\n{rows}\n  ]\n}}\n'


def _signed_files(contents: Contents) -> dict[str, str]:
    return {name: file.digest for name, file in contents.files.items() if name != SIGNATURE}


def _fields(contents: Contents) -> dict[str, str]:
    # As the file has them, so that reading an older format is no change.
    stored = json.loads(contents.files[MANIFEST].path.read_bytes())
    return {name: digest(value)[:16] for name, value in stored.items()}


def _cases(contents: Contents) -> dict[str, str]:
    if not (setup := contents.setup):
        return {}
    names = {arm: name for name, arm in PROMPTS_OF_FORMAT_1.items()} if setup.manifest.format == 1 else {}
    digests = {}
    for case_id, case in setup.cases.items():
        prompts = setup.prompts.get(case_id)
        digests[case_id] = digest([case, prompts and {names.get(arm, arm): prompts[arm] for arm in prompts}])[:16]
    return digests


def _results(contents: Contents) -> dict[Key, list[str]]:
    return dict(sorted(contents.journal.digests.items())) if contents.journal else {}


def _totals(summary: Summary, format: int) -> dict[str, Figures]:
    # These keys are signed, so they must not follow the wording of reports.
    totals: dict[str, Figures] = {}
    for arm in summary.runs:
        if format == 1:
            totals[f"{arm.model} {'with' if arm.tools else 'without'} tools"] = _figures(arm, _RATES)
        else:
            totals[f"{arm.model} ({arm.arm})"] = _figures(arm, _RATES + _STRICT_RATES)
    for delta in summary.deltas:
        if format == 1:
            totals[f"{delta.model} lift"] = _figures(delta, _LIFT) | {"verdict": delta.verdict_as_scored}
        else:
            totals[f"{delta.model} ({delta.arm}) lift"] = _figures(delta, _LIFT + _STRICT_LIFT)
    for gap in summary.gaps:
        totals[f"{gap.model} ({gap.arm}) gap to {gap.control}"] = _figures(gap, _GAP)
    return totals


def _figures(row: Value, names: tuple[str, ...]) -> Figures:
    return {name: getattr(row, name) for name in names}


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a field is given twice, and a reader might take the one that is not signed")
    return fields


def read_signature(folder: Path, faults: list[Finding]) -> tuple[Statement | None, bool]:
    """The folder's statement, and whether its own key signed it. A broken one still helps to name what changed."""
    try:
        data = json.loads((folder / SIGNATURE).read_bytes(), object_pairs_hook=_each_once)
        format_of(data, folder / SIGNATURE)
        signature = data.pop("signature", None)
        statement = Statement.model_validate(data)
        is_valid = isinstance(signature, str) and verifies(statement.key, signature, message(data))
    except (ValueError, RecursionError):
        faults.append(Finding(SIGNATURE, "is damaged, and is no signature"))
        return None, False
    if not is_valid:
        faults.append(Finding(SIGNATURE, "has been edited: the signature does not match it"))
    return statement, is_valid


def _key(model: str, arm: str | bool, case_id: str, sample: int) -> Key:
    return Key(model, ARMS_OF_FORMAT_1[arm] if isinstance(arm, bool) else arm, case_id, sample)


def _differences(signed: Mapping[Any, Any], now: Mapping[Any, Any]) -> Iterator[tuple[Any, str]]:
    for name in {**signed, **now}:
        if signed.get(name) != now.get(name):
            yield name, "removed" if name not in now else "added" if name not in signed else "edited"


def changes(statement: Statement, contents: Contents) -> Iterator[Finding]:
    """What is not as it was signed."""
    for name, how in _differences(statement.files, _signed_files(contents)):
        # Anyone may build a report afterwards: each is compared with the run itself.
        if not (how == "added" and report_format(name)):
            yield Finding(name, f"the file was {how} after signing")
    if contents.manifest:
        for name, how in _differences(statement.manifest, _fields(contents)):
            yield Finding(f"{MANIFEST}, {name}", f"the field was {how} after signing")
    if contents.setup:
        for case_id, how in _differences(statement.cases, _cases(contents)):
            yield Finding(f"case {case_id}", f"the case was {how} after signing")
    if contents.journal:
        signed, now = {_key(*row[:4]): [*row[4:], ""][: len(PARTS)] for row in statement.results}, _results(contents)
        for key, how in _differences(signed, now):
            if how != "edited":
                yield Finding(key, f"the result was {how} after signing")
                continue
            for part, was, its in zip(PARTS, signed[key], now[key], strict=True):
                if was != its:
                    yield Finding(key, f"the {part} was {'edited' if its else 'removed'} after signing")


def false_totals(statement: Statement, run: Run, summary: Summary) -> Iterator[Finding]:
    """The signed figures that the stored scores do not give."""
    # Or a statement in the old format could leave out the strict figures.
    totals = _totals(summary, max(statement.format, run.manifest.format))
    for row in {**statement.totals, **totals}:
        signed, true = statement.totals.get(row, {}), totals.get(row, {})
        if wrong := [name for name in true or signed if name not in signed or signed[name] != true.get(name)]:
            detail = "; ".join(f"{name} is {true.get(name)}, signed as {signed.get(name)}" for name in wrong[:3])
            yield Finding(row, "the signed total is not what the replies give", detail)
