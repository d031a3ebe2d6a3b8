from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.cone import Cone
from convexdet._core.logdet.equations import Equations
from convexdet._core.logdet.structure import Structure
from convexdet._inputs import FloatArray

class Barrier:
    best_gap: float
    residual: FloatArray
    def __init__(
        self, structure: Structure, cones: list[Cone], matrices: int, equations: Equations, cost: FloatArray
    ) -> None: ...
    def run(
        self, start: FloatArray, weight: float, tol: float, sufficient_gap: float, monitor: Monitor
    ) -> tuple[int, FloatArray]: ...

class Likelihood(Barrier): ...

class Margin(Barrier):
    resolution: float
    needs_room: bool
