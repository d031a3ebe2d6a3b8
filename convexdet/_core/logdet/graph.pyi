import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

def component_labels(adjacent: NDArray[np.bool_]) -> NDArray[np.intc]: ...
def perfect_order(adjacent: NDArray[np.bool_]) -> NDArray[np.intc] | None: ...
def fit_decomposable(
    Y: FloatArray, adjacent: NDArray[np.bool_], perfect: NDArray[np.intc]
) -> FloatArray | None: ...
