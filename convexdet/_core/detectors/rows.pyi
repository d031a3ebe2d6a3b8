from convexdet._core.base.monitor import Monitor
from convexdet._core.detectors.statement import Statement
from convexdet._inputs import FloatArray

class Answer:
    status: int
    T: FloatArray
    scenario_D: FloatArray
    multipliers: FloatArray
    face: Statement | None

def solve_design(statement: Statement, monitor: Monitor, find_face: bool = False) -> Answer: ...
