"""Matches fixtures to their cases, and reads them."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from bnevals_core.corpus.folders import canonical, fixture_files, has_ending
from bnevals_core.corpus.reading import read_template
from bnevals_core.support.errors import CorpusError

# Guessing is slow, and a crowd of strays means part of a corpus rather than a slip of the pen.
_MOST_GUESSES = 10


@dataclass(frozen=True)
class Fixtures:
    """A folder of reference answers."""

    templates: dict[str, str] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """Both by their case's id."""
    unused: list[str] = field(default_factory=list)
    """Each file that is no case's, and why."""


def read_fixtures(folder: Path, case_ids: Collection[str], problems: list[str]) -> Fixtures:
    """Each case's `<id>.html`, directly in the folder or in any subfolder. What is amiss is added to `problems`."""
    ids = {canonical(case_id).strip(): case_id for case_id in case_ids}
    found, strays = Fixtures(), []
    for file in fixture_files(folder, problems):
        name = canonical(file.relative_to(folder).with_suffix("").as_posix())
        case_id = ids.get(name) or ids.get(name.rpartition("/")[2])
        if not has_ending(file, ".html"):
            found.unused.append(f"{file}: a fixture's name must end in .html")
        elif case_id is None:
            strays.append(file)
        elif (first := found.files.setdefault(case_id, file)) != file:
            problems.append(f"{file}: is a second fixture for {case_id!r}, after {first}. Keep one.")
        elif not file.is_file():
            problems.append(f"{file}: is a broken link, or not an ordinary file")
        else:
            try:
                found.templates[case_id] = read_template(file)
            except CorpusError as error:
                problems += error.problems

    lacking = {case_id.lower(): case_id for case_id in case_ids if case_id not in found.files}
    for file in strays:
        close = difflib.get_close_matches(file.stem.lower(), lacking, n=1) if len(strays) <= _MOST_GUESSES else []
        guess = f" Did you mean {lacking[close[0]]}.html?" if close else ""
        found.unused.append(f"{file}: no case has the id {file.stem!r}.{guess}")
    return found
