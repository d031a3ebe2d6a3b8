import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

class Equations:
    def __init__(self, E: FloatArray, pivots: NDArray[np.intc]) -> None: ...
