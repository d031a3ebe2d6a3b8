from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program
from convexdet._inputs import FloatArray

def cheapest_of_all(program: Program, cost: FloatArray, monitor: Monitor) -> FloatArray | None: ...
def cheapest_mixture(
    program: Program, limits: object, cost: FloatArray, monitor: Monitor
) -> FloatArray | None: ...
