import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

class Cone:
    degree: int
    def slack_and_dual(self) -> tuple[FloatArray, FloatArray]: ...
    def proving_dual(self) -> FloatArray: ...

class Rows(Cone):
    def __init__(self, G: FloatArray) -> None: ...

class Magnitudes(Cone):
    def __init__(self, index: NDArray[np.intc], price: FloatArray, width: int) -> None: ...
