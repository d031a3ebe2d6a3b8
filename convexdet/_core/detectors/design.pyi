import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray

class Design:
    rule: FloatArray
    multipliers: FloatArray
    D: FloatArray
    level_units: FloatArray
    def __init__(self, statement: tuple[object, ...]) -> None: ...
    def solve(self, monitor: Monitor) -> int: ...
    def optimal_face(self, worth: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]] | None: ...
