import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program

def sweep_costs(
    program: Program, points: NDArray[np.intp], least: NDArray[np.float64], monitor: Monitor
) -> int: ...
