import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program, Solution

def solve_linear(
    program: Program, monitor: Monitor, vertex: bool = True, geometric: bool = True
) -> Solution: ...
def solve_from_basis(program: Program, basis: NDArray[np.int8], monitor: Monitor) -> Solution: ...
def find_feasible(program: Program, monitor: Monitor) -> Solution: ...
def solve_convex(
    program: Program, monitor: Monitor, start: Solution | None = None, beyond: float = 1.0
) -> Solution: ...
