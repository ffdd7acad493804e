"""A dense LU that serves several solves."""

import numpy as np

from mdp.basics import Floats


class DenseLU:
    """Raises `LinAlgError` if the matrix is singular."""

    def __init__(self, matrix: Floats) -> None:
        from scipy.linalg.lapack import dgetrf, dgetrs  # its wrappers cost more than a small solve

        *self._factors, failure = dgetrf(matrix)
        self._solve = dgetrs
        if failure:
            raise np.linalg.LinAlgError

    def solve(self, given: Floats) -> Floats:
        """The x with `matrix @ x = given`."""
        return self._solve(*self._factors, given)[0]  # type: ignore[no-any-return]
