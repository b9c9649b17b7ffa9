"""The rows of `extension list`, each with any problems met in reading the registries."""

from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.packages.installs import Install, Installs
from bnevals_core.suites.registry.client import Standing, read_registries, standings
from bnevals_core.suites.registry.pins import Pins

RowsAndProblems = tuple[list[tuple[str, ...]], list[str]]


def installed() -> RowsAndProblems:
    """The extensions that the user has."""
    records = Installs.read().in_order()
    found = standings(records)
    rows: list[tuple[str, ...]] = [
        (record.id, record.version, str(record.publisher or "not signed"), _quality(record, found[record.id]))
        for record in records
    ]
    return rows, list(dict.fromkeys(standing.problem for standing in found.values() if standing.problem))


def available() -> RowsAndProblems:
    """Every release in every pinned registry."""
    rows: list[tuple[str, ...]] = []
    problems = []
    for name, index in read_registries(Pins.read().registries).items():
        if isinstance(index, EvalError):
            problems.append(f"registry {name}: {index}")
            continue
        for extension_id, listing in sorted(index.extensions.items()):
            for version, release in listing.versions.items():
                quality = release.why_no_score if release.score is None else f"quality {release.score}/100"
                rows.append((extension_id, version, str(listing.publisher), f"{quality} ({name})"))
    return rows, problems


def _quality(record: Install, standing: Standing) -> str:
    origin = record.origin
    if origin and standing.score is not None:
        return f"quality {standing.score}/100 ({origin.registry})"
    if origin and standing.problem and origin.score is not None:
        return f"quality {origin.score}/100 ({origin.registry}, when installed)"
    return f"{standing.note} ({origin.registry})" if origin else str(standing.note)
