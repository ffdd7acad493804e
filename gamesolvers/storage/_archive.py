"""The file format: a NumPy `.npz` of plain arrays and one JSON header, with no pickle.

A file may come from anywhere, so each size is checked against the bytes that are really there
before anything is allocated, and each index before a kernel sees it.
"""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy

from mdp import InputError, atomic_write, limits
from mdp.basics import FilePath, Sparse

FORMAT, VERSION = "gamesolvers", 2

_LARGEST_HEADER = 2**31  # bytes, nearly all of them labels
# What zipfile, json and NumPy's reader raise on bad bytes. Elsewhere these would be our mistakes.
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, TokenError, SyntaxError, RuntimeError, OSError),
    *(LookupError, TypeError),
)


class Draft:
    """The contents of a file that is yet to be written."""

    def __init__(self, kind: str) -> None:
        self.header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "kind": kind}
        self.arrays: dict[str, Any] = {}

    def add_matrix(self, name: str, matrix: Sparse | None) -> None:
        """Add a CSR matrix, if there is one."""
        if matrix is not None:
            for part in ("data", "indices", "indptr"):
                self.arrays[f"{name}.{part}"] = getattr(matrix, part)

    def write(self, path: FilePath) -> None:
        """Write atomically, to exactly this path. Arrays that are None are left out."""
        header = np.frombuffer(json.dumps(self.header).encode(), np.uint8)
        arrays = {name: array for name, array in self.arrays.items() if array is not None}
        size = sum(array.nbytes for array in arrays.values())
        limits.check("bytes to save", size, limits.MAX_FILE_BYTES)
        limits.check("bytes of labels", len(header), _LARGEST_HEADER)
        with atomic_write(path) as file:
            np.savez(file, header=header, **arrays)


class Archive:
    """An open file."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file, self._members = file, set(file.namelist())
        self.header: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._members

    def array(self, name: str, kinds: str, *shape: int | None) -> Any:
        """An array of one of NumPy's `kinds` of type. None in the shape allows any length."""
        if name not in self:
            raise ValueError(f"{name} is missing")
        member = self._file.getinfo(f"{name}.npy")
        with _reading(), self._file.open(member) as stream:
            if npy.read_magic(stream) != (1, 0):
                raise ValueError(f"{name} is in an unknown layout")
            found, _, dtype = npy.read_array_header_1_0(stream)
            fits = len(found) == len(shape) and all(map(_fits, shape, found))
            size = stream.tell() + math.prod(found) * dtype.itemsize
            if not fits or dtype.kind not in kinds or size != member.file_size:
                raise ValueError(f"{name} has the wrong shape or type")
            stream.seek(0)
            array = npy.read_array(stream, allow_pickle=False)
        return array.astype(np.float64, copy=False) if dtype.kind == "f" else array

    def matrix(self, name: str, n_rows: int | None, n_columns: int) -> Sparse:
        """A CSR matrix, every index of which is in range."""
        ptr = self.array(f"{name}.indptr", "i", None if n_rows is None else n_rows + 1)
        if not len(ptr):
            raise ValueError(f"{name} has the wrong shape or type")
        indices = self.array(f"{name}.indices", "i", int(ptr[-1]))
        data = self.array(f"{name}.data", "f", len(indices))
        in_range = not len(indices) or 0 <= indices.min() <= indices.max() < n_columns
        if ptr[0] or (ptr[1:] < ptr[:-1]).any() or not in_range:
            raise ValueError(f"{name} has an index out of range")
        return sp.csr_array((data, indices, ptr), (len(ptr) - 1, n_columns))

    def value(self, name: str, *types: type) -> Any:
        """An entry of the header."""
        if name not in self.header:
            raise ValueError(f"{name} is missing")
        if type(self.header[name]) not in types:
            raise ValueError(f"{name} has the wrong type")
        return self.header[name]


def _fits(wanted: int | None, found: int) -> bool:
    return found >= 0 and wanted in (None, found)


@contextmanager
def opened(path: FilePath, kind: str) -> Iterator[Archive]:
    """Open a file of this kind. Whatever is wrong with its contents becomes one plain message."""
    name = os.fspath(path)
    if not os.path.isfile(name):
        raise InputError(f"there is no file {name!r}")
    if not os.access(name, os.R_OK):
        raise InputError(f"cannot read {name}: permission denied")
    size = os.path.getsize(name)
    with _blaming(name, kind), _reading():
        file = zipfile.ZipFile(name)
    with file:
        limits.check_unpacked(name, sum(member.file_size for member in file.infolist()), size)
        archive = Archive(file)
        with _blaming(name, kind):
            refusal = _refusal(archive, file, kind)
        if refusal is not None:
            raise InputError(f"{name} {refusal}")
        with _blaming(name, kind):
            yield archive


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise ValueError(str(error) or type(error).__name__) from error


@contextmanager
def _blaming(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        detail = str(error)[:200] or type(error).__name__
        raise InputError(f"{name} is damaged, or is not a saved {kind} ({detail})") from error


def _refusal(archive: Archive, file: zipfile.ZipFile, kind: str) -> str | None:
    """Read the header, and say why a file that is not damaged still cannot be used."""
    if {m.compress_type for m in file.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is compressed in a way that NumPy does not use")
    if "header" not in archive:
        return f"is not a saved {kind}: it is an archive of other things"
    limits.check("bytes of header", file.getinfo("header.npy").file_size, _LARGEST_HEADER + 128)
    text = archive.array("header", "u", None).tobytes()
    with _reading():
        header = json.loads(text)
    archive.header = header if isinstance(header, dict) else {}
    if archive.header.get("format") != FORMAT or archive.value("version", int) < 1:
        raise ValueError("its header is of another format")
    if archive.header["version"] > VERSION:
        return (
            f"has format version {archive.header['version']}, and this gamesolvers reads up to "
            f"{VERSION}: upgrade it"
        )
    if archive.value("kind", str) != kind:
        return f"holds a {archive.header['kind'][:20]!r}, not a {kind!r}"
    return None
