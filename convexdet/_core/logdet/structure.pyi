import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

class Structure:
    n: int
    size: int
    def matrix(self, x: FloatArray) -> FloatArray: ...
    def traces(self, M: FloatArray) -> FloatArray: ...

class Entries(Structure):
    def __init__(self, free: NDArray[np.bool_]) -> None: ...

class Basis(Structure):
    def __init__(self, matrices: FloatArray) -> None: ...
