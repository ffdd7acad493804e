"""Turn users' values into checked arrays, and arrays into the forms that kernels take."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from mdp import limits
from mdp.basics._types import EPS, Bools, Floats, Ints, Sparse
from mdp.errors import InputError

Array = TypeVar("Array", bound=NDArray[Any])

# Wide enough for float32 and for six printed decimals, far too narrow for a missing entry.
SUM_TOLERANCE = 1e-5
# How far below 0 rounding can leave "one minus the rest", in double and in single precision.
_DOUBLE_NOISE, _SINGLE_NOISE = 1e-12, 1e-6


class Rows(NamedTuple):
    """A CSR matrix for kernels. Unsigned indices spare them the test for negative ones."""

    ptr: Ints
    column: Ints
    value: Floats

    def as_matrix(self, width: int) -> Sparse:
        """The same arrays as a SciPy matrix."""
        parts = self.value, self.column.view(np.int32), self.ptr.view(np.int32)
        return sp.csr_array(parts, shape=(len(self.ptr) - 1, width))


def is_sparse(values: Any) -> bool:
    """Whether this is a SciPy sparse matrix or array."""
    return bool(sp.issparse(values))


def frozen(array: Array) -> Array:
    """The same array, read-only."""
    array.flags.writeable = False
    return array


def unsigned(indices: Ints) -> Ints:
    """Read-only 32-bit indices for kernels, without a copy where they are 32-bit already."""
    return frozen(np.ascontiguousarray(indices, dtype=np.int32).view(np.uint32))


def freeze_matrix(matrix: Sparse) -> Rows:
    """Make a CSR matrix read-only, and view it as kernels do."""
    matrix.indptr = frozen(matrix.indptr.astype(np.int32, copy=False))
    matrix.indices = frozen(matrix.indices.astype(np.int32, copy=False))
    return Rows(unsigned(matrix.indptr), unsigned(matrix.indices), frozen(matrix.data))


def has_masked(values: Any) -> bool:
    """Whether a masked array, or a list of them, hides any entry. NumPy would drop the mask."""
    if not isinstance(values, list | tuple):
        return isinstance(values, np.ma.MaskedArray) and bool(np.ma.is_masked(values))
    nested = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values)))
    return nested and any(map(has_masked, values))


def refuse_masked(values: Any, what: str) -> None:
    """Refuse masked entries, where every entry is needed."""
    if has_masked(values):
        raise InputError(f"{what} must have no masked entries: fill them in, or leave them out")


def as_floats(values: Any, what: str, *, gaps: bool = False) -> Floats:
    """Real numbers as a float array, which may share the caller's memory.

    With `gaps`, masked entries become NaN, for callers that refuse NaN wherever they read one.
    """
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    if not gaps:
        refuse_masked(values, what)
    try:
        if gaps and has_masked(values):
            values = np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan)
        array = np.asarray(values.toarray() if is_sparse(values) else values)
        if array.dtype.kind in "cMm":
            raise TypeError(f"the type is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be a regular array of real numbers: {error}") from error


def as_flags(values: Any, what: str) -> Bools:
    """Values that are all true or false, or 1 or 0."""
    array = as_floats(values, what)
    if (wrong := (array != 0) & (array != 1)).any():
        raise InputError(f"{what} must be true or false, not {array[wrong][0]:g}")
    return np.asarray(array != 0)


def mask_note(value: float) -> str:
    """The end of a message about a refused number, which may have been a masked entry."""
    return " (a masked entry counts as nan)" if np.isnan(value) else ""


def as_vector(values: Any, what: str, size: int, finite: bool = True) -> Floats:
    """`size` contiguous numbers. Kernels check no bounds, so whatever reaches one passes here."""
    vector = as_floats(values, what)
    if vector.shape != (size,):
        raise InputError(f"{what} must have shape ({size},), not {vector.shape}")
    if finite and not np.abs(vector).max(initial=0) < 1e150:
        raise InputError(f"{what} must be finite, and within ±1e150")
    return np.ascontiguousarray(vector)


def as_indices(values: Any, what: str, size: int | None = None) -> Ints:
    """Whole numbers from 0 up, and below `size` if that is given."""
    array: Any = values
    refuse_masked(values, what)
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "iu"):
        array = as_floats(values, what)
        fractional = array != np.floor(array)
        if fractional.any():
            raise InputError(f"{what} must be whole numbers, not {array[fractional][0]}")
    end = 2**62 if size is None else size
    if array.size and not 0 <= array.min() <= array.max() < end:
        wrong = array[(array < 0) | (array >= end)][0]
        span = "0 or more" if size is None else f"from 0 to {size - 1}"
        raise InputError(f"{what} must be {span}, not {wrong:g}")
    # The limits keep state·A + action within 32 bits, so large inputs need no wider copy.
    return np.asarray(array, dtype=np.int32 if array.dtype == np.int32 else np.int64)


def as_csr(matrix: Any, what: str) -> Sparse:
    """A new canonical CSR matrix of floats: sorted, repeats added up and zeros dropped."""
    if not is_sparse(matrix):
        matrix = as_floats(matrix, what)
    elif matrix.dtype.kind == "c":
        raise InputError(f"{what} must be real numbers")
    if matrix.ndim != 2:
        raise InputError(f"{what} must have two axes, not shape {matrix.shape}")
    if not is_sparse(matrix):
        return _compress(matrix, what)
    limits.check(f"non-zero {what}", matrix.nnz, limits.MAX_NONZEROS)
    if hasattr(matrix, "check_format"):  # compressed indices are not checked when they are built
        matrix = matrix.copy()
        try:
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise InputError(f"the sparse matrix of {what} is malformed: {error}") from error
    result = sp.csr_array(matrix, dtype=np.float64)
    result.sum_duplicates()
    result.eliminate_zeros()
    return result


def _compress(dense: Floats, what: str) -> Sparse:
    """Several times faster and leaner than scipy's way, which goes through coordinates."""
    present = dense != 0
    ptr = np.zeros(len(dense) + 1, np.int64)
    np.cumsum(np.count_nonzero(present, axis=1), out=ptr[1:])
    limits.check(f"non-zero {what}", int(ptr[-1]), limits.MAX_NONZEROS)
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)[present]
    return sp.csr_array((dense[present], columns, ptr.astype(np.int32)), shape=dense.shape)


def locate(matrix: Sparse, entry: int) -> tuple[int, int]:
    """The row and column of a stored entry."""
    return int(np.searchsorted(matrix.indptr, entry, side="right")) - 1, int(matrix.indices[entry])


def without_noise(probabilities: Floats) -> Floats:
    """Probabilities with 0 for those that only rounding made negative; a copy if there are any."""
    if not probabilities.min(initial=0) < 0:
        return probabilities
    small = np.clip(probabilities, -_SINGLE_NOISE, 0)
    noise = (probabilities == small) & ((small > -_DOUBLE_NOISE) | (small == np.float32(small)))
    return np.where(noise, 0.0, probabilities)


def drop_noise(matrix: Sparse) -> None:
    """The same for a sparse matrix, in place."""
    if (cleaned := without_noise(matrix.data)) is not matrix.data:
        matrix.data = cleaned
        matrix.eliminate_zeros()


def first_improper(probabilities: Floats) -> int | None:
    """The position of the first negative or non-finite entry."""
    if not probabilities.size or (probabilities.min() >= 0 and probabilities.max() < np.inf):
        return None
    return int(np.argmin(np.isfinite(probabilities) & (probabilities >= 0)))


def divisors(totals: Floats) -> Floats:
    """What to divide by to reach 1. Sums that are off by rounding alone stay as they are."""
    return np.where((np.abs(totals - 1) <= 8 * EPS) | (totals == 0), 1.0, totals)


def as_distribution(values: Any, what: str, size: int) -> Floats:
    """A new read-only vector of `size` probabilities that sum to 1."""
    array = without_noise(as_vector(values, what, size, finite=False))
    if (bad := first_improper(array)) is not None:
        raise InputError(f"{what} has {array[bad]} at position {bad}, which is no probability")
    total = array.sum()
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(f"{what} sums to {total:.9g}, not 1")
    return frozen(array / divisors(total))


def as_names(names: Iterable[Any] | None, what: str, size: int) -> tuple[str, ...] | None:
    """`size` distinct names as text."""
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"{what} names must be a list of names, not {names!r}")
    result = tuple(map(str, names))
    if len(result) != size:
        raise InputError(f"there are {size} {what}s but {len(result)} {what} names")
    if len(set(result)) != size:
        raise InputError(f"the {what} name {Counter(result).most_common(1)[0][0]!r} is repeated")
    return result
