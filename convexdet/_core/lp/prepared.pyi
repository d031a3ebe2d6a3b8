from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program, Solution

class Prepared:
    program: Program
    solution: Solution
    def __init__(self, program: Program) -> None: ...
    def solve(self, monitor: Monitor) -> Solution: ...
    def change(
        self, sign: float, c: object, row_lower: object, row_upper: object, lower: object, upper: object
    ) -> bool: ...
