from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program, Solution
from convexdet._inputs import FloatArray

def solve_curved(
    program: Program, curves: list[tuple[object, ...]], guess: FloatArray, monitor: Monitor
) -> Solution: ...
