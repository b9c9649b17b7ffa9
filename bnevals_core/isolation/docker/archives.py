"""Tar archives, the form in which files go to an engine and come back. The engine may be on another machine."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bnevals_core.isolation.sources import Code
from bnevals_core.isolation.trees import Files, readable


@contextmanager
def packed(files: Files) -> Iterator[IO[bytes]]:
    """An archive that any user can read. Links stay links, so none can bring in a file from outside its folder."""

    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for place, source in files.items():
                archive.add(source, place.lstrip("/"), recursive=False, filter=readable)
        file.seek(0)
        yield file


def packed_code(code: Code, at: str) -> bytes:
    """An archive of files that are in memory, under the folder `at`."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for place, content in code.items():
            member = tarfile.TarInfo(f"{at}/{place}".lstrip("/"))
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def unpack(chunks: Iterable[bytes], folder: Path) -> None:
    """Write an archive's plain files under `folder`, and nothing anywhere else."""
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
        for member in archive:
            target = (folder / member.name).resolve()
            if member.isfile() and target.is_relative_to(folder.resolve()) and (content := archive.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
