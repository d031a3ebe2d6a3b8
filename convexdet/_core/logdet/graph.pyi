import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

def perfect_order(penalty: FloatArray) -> NDArray[np.intc] | None: ...
def fit_decomposable(Y: FloatArray, penalty: FloatArray, perfect: NDArray[np.intc]) -> FloatArray | None: ...
