"""A folder for results, in which only files that we wrote are ever replaced or removed."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mdp import InputError, atomic_write

_RECORD = ".gamesolvers.json"  # for each file that we wrote, the digests that it may have

# What our pages have before their title.
PAGE = b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n<title>"
NO_MARK = b"\0" * 1001  # for a file that version 0.1 never wrote: longer than what is searched


def digest_of_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


class OutFolder:
    """`marks` has the name of each file that a command may write, and bytes near its beginning.

    Folders of version 0.1 have no record. There a file is ours if it has its mark, and the first
    of `marks` has too.
    """

    def __init__(self, path: Path, marks: Mapping[str, bytes]) -> None:
        self.path, self._marks = path, marks

    def claim(self, *names: str) -> None:
        """Create the folder, or raise `InputError` if these files, by default all, are taken."""
        for name in names or self._marks:
            if os.path.lexists(self.path / name) and not self._is_ours(name):
                raise InputError(
                    f"{self.path / name} was not written by this command, or has been changed "
                    "since: move it, or choose another folder"
                )
        with self._blaming():
            self.path.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives an empty folder. What is written there then moves into this one."""
        with self._blaming():
            self.path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.path) as draft:
                yield Path(draft)
                new = {file.name: digest_of_file(file) for file in Path(draft).iterdir()}
                self.claim(*new)
                # Recorded first and beside the old, so that a kill leaves no file unknown.
                record = self._record()
                for name, digest in new.items():
                    old = self.path / name
                    record[name] = [digest, digest_of_file(old)] if old.exists() else [digest]
                with atomic_write(self.path / _RECORD) as file:
                    file.write(json.dumps(record).encode())
                for name in new:
                    os.replace(Path(draft, name), self.path / name)

    def discard(self, *names: str) -> None:
        """Remove those of these files that we wrote."""
        with self._blaming():
            for name in filter(self._is_ours, names):
                (self.path / name).unlink()

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        return os.path.isfile(path) and digest_of_file(path) in self._record().get(name, ())

    def _record(self) -> dict[str, list[str]]:
        record: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError):
            record |= json.loads((self.path / _RECORD).read_bytes())
        first = next(iter(self._marks))
        if first not in record and self._has_mark(first):
            marked = filter(self._has_mark, self._marks)
            return {name: [digest_of_file(self.path / name)] for name in marked} | record
        return record

    def _has_mark(self, name: str) -> bool:
        with suppress(OSError):
            if (self.path / name).is_file():
                with (self.path / name).open("rb") as file:
                    return self._marks[name] in file.read(1000)
        return False

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from error
