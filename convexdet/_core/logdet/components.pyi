import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

class Components:
    blocks: list[NDArray[np.intc]]
    precision: FloatArray
    covariance: FloatArray
    def __init__(self, correlation: FloatArray, scale: FloatArray, penalty: FloatArray) -> None: ...
    def problem(self, block: NDArray[np.intc]) -> tuple[FloatArray, FloatArray]: ...
    def place(self, block: NDArray[np.intc], precision: FloatArray, covariance: FloatArray) -> None: ...
