from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program, Solution

class Simplex:
    program: Program
    feasibility_tol: float
    optimality_tol: float
    max_pivots: int
    max_work: float
    work: float
    def __init__(self, program: Program) -> None: ...
    def run(self, monitor: Monitor, start: Solution | None = None) -> Solution: ...
