"""Array types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# A scipy.sparse.csr_array. Its stubs cannot follow indexing and products, so it stays untyped.
Sparse: TypeAlias = Any

EPS = float(np.finfo(np.float64).eps)
