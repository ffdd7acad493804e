"""Array types, and the types of what users give."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# A scipy.sparse.csr_array. Its stubs cannot follow indexing and products, so it stays untyped.
Sparse: TypeAlias = Any

Matrix: TypeAlias = ArrayLike | Sequence[object] | sp.sparray | sp.spmatrix
Names: TypeAlias = Iterable[object]  # each is turned into text
Start: TypeAlias = ArrayLike  # a distribution over states, or one state's number or name
States: TypeAlias = ArrayLike | Iterable[int | str]  # numbers, names or a mask
Seed: TypeAlias = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

EPS = float(np.finfo(np.float64).eps)
