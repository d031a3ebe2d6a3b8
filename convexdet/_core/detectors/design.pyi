import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

class Design:
    T: FloatArray
    multipliers: FloatArray
    scenario_D: FloatArray
    def __init__(self, statement: tuple[object, ...], lenient: bool = False) -> None: ...
    def optimal_face(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_], FloatArray, FloatArray] | None: ...
