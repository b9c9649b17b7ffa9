"""The cases of a corpus, sound or not, kept up to date as their files change."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import RLock

from bnevals_core.corpus.authoring import write_blank_case
from bnevals_core.corpus.drafts import Draft, read_draft
from bnevals_core.corpus.folders import case_files, leaves_folder, read_fixtures
from bnevals_core.corpus.reading import CASE_LIMIT
from bnevals_core.scoring.case import TEMPLATE_LIMIT
from bnevals_core.support.errors import CorpusError, RefusedError
from bnevals_core.support.files import digest
from bnevals_core.workbench.case_file import CaseText, Change, read_text, save, write_text
from bnevals_core.workbench.yaml_text import comment_lines, to_yaml


@dataclass(frozen=True)
class Entry:
    """A case's file and its answer, as they were last read."""

    name: str
    """The file's path inside the corpus, by which the page asks for it."""
    text: CaseText
    draft: Draft
    fixture: Path | None
    answer: str
    unreadable: list[str]

    @cached_property
    def version(self) -> str:
        return digest([self.text.text, self.answer, self.unreadable])

    @property
    def problems(self) -> list[str]:
        return self.unreadable or self.draft.problems

    @property
    def is_unfinished(self) -> bool:
        """Whether it still lacks its prompt or its checks."""
        fields = self.draft.fields
        return bool(fields) and not (fields.get("prompt") and (fields.get("steps") or fields.get("assertions")))


class Listing:
    """Safe to share between threads."""

    def __init__(self, corpus: Path, fixtures: Path) -> None:
        self.corpus, self.fixtures = corpus, fixtures
        self.entries: dict[str, Entry] = {}
        self.problems: list[str] = []
        """What is amiss with the folders, such as a case saved under another ending."""
        self._fixture_files: dict[str, Path] = {}
        self._lock = RLock()

    def scan(self, changed: Collection[Path] = ()) -> None:
        """Read the folders again, or only the `changed` files if those are known."""
        with self._lock:
            owners = {
                path.absolute(): entry
                for entry in self.entries.values()
                for path in (entry.draft.file, entry.fixture)
                if path and changed
            }
            if changed and all(path in owners and owners[path].draft.file.is_file() for path in changed):
                for path in changed:
                    self._renew(owners[path])
                return
            problems: list[str] = []
            # A case stays listed even while an edit leaves nothing of a case in its file.
            listed = [entry.draft.file for entry in self.entries.values() if entry.draft.file.is_file()]
            files = sorted({*case_files(self.corpus, problems), *listed})
            found = [
                entry for entry in map(self._read, files) if entry.name in self.entries or not entry.draft.is_foreign
            ]
            ids = [entry.draft.id for entry in found if entry.draft.id]
            self._fixture_files = read_fixtures(self.fixtures, ids, problems).files
            self.entries = {
                entry.name: entry if entry.fixture == self._fixture(entry.draft.id) else self._read(entry.draft.file)
                for entry in found
            }
            self.problems = problems

    def _fixture(self, case_id: str | None) -> Path | None:
        if not case_id or not case_id.isprintable() or leaves_folder(case_id):
            return None
        return self._fixture_files.get(case_id, self.fixtures / f"{case_id}.html")

    def _read(self, file: Path) -> Entry:
        name, unreadable = file.relative_to(self.corpus).as_posix(), list[str]()

        def read(path: Path | None, limit: int) -> str:
            try:
                return read_text(path, limit) if path else ""
            except CorpusError as error:
                unreadable.extend(error.problems)
                return ""

        text, old = read(file, CASE_LIMIT), self.entries.get(name)
        if old and old.text.text == text:
            case, draft = old.text, old.draft
        else:
            case, draft = CaseText(file, text), read_draft(file, text)
        # While a file is broken, its answer can still be edited.
        fixture = self._fixture(draft.id) if draft.fields or not old else old.fixture
        return Entry(name, case, draft, fixture, read(fixture, TEMPLATE_LIMIT), unreadable)

    def _renew(self, old: Entry) -> Entry:
        entry = self._read(old.draft.file)
        self.entries = self.entries | {entry.name: entry}
        if entry.draft.id != old.draft.id:
            self.scan()  # The answer of the new id may be in any subfolder.
        return self.entries.get(entry.name, entry)

    def read(self, name: str) -> Entry:
        """A case as it is on disk now. Only a listed file can be asked for, so no name leads out of the corpus."""
        with self._lock:
            if name not in self.entries:
                self.scan()
            if name not in self.entries or not (self.corpus / name).exists():
                raise RefusedError(f"{name} is not in {self.corpus}. It may have been moved or deleted.")
            return self._renew(self.entries[name])

    def save(self, name: str, changes: list[Change]) -> tuple[Entry, Entry]:
        """Change a case, as `case_file.save` does. Gives it as it was, and as it is."""
        with self._lock:
            entry = self.read(name)
            save(entry.text, entry.fixture, changes)
            return entry, self.read(name)

    def create(self, case_id: str, tier: str, kind: str, like: str | None = None) -> Entry:
        """A blank case, or a copy of the case `like` with its answer."""
        with self._lock:
            original = self.read(like) if like else None
            if original and not original.draft.fields:
                raise RefusedError(f"Mend {original.name} before you copy it.")
            file = write_blank_case(self.corpus, case_id, tier, yaml=True)
            if original is None:
                schema_link = comment_lines(read_text(file, CASE_LIMIT))
                named = {"kind": kind} if kind == "app" else {}
                text = schema_link + to_yaml({"id": case_id, "tier": tier, **named, "prompt": "", "steps": []})
            else:
                text = original.text.moved_to(file).changed("id", case_id).changed("tier", tier).text
            write_text(file, text)
            self.scan()
            entry = self.read(file.name)
            # An answer that is there already, perhaps of a deleted case, is somebody's work.
            if original and original.answer and entry.fixture and not entry.fixture.exists():
                write_text(entry.fixture, original.answer)
            return self.read(file.name)
