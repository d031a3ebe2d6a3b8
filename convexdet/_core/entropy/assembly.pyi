import numpy as np
from numpy.typing import NDArray

from convexdet._core.linalg.matrix import Matrix

def sparse_from_entries(
    rows: int, columns: int, i: NDArray[np.intp], j: NDArray[np.intp], values: NDArray[np.float64]
) -> Matrix: ...
