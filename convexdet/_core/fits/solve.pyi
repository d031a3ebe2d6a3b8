from convexdet._core.base.monitor import Monitor
from convexdet._core.terms.term import Term
from convexdet._inputs import AnyMatrix, FloatArray

FACTORED: int
GATHERED: int
COORDINATES: int

class SmoothFit:
    finds_dependence: bool
    def __init__(
        self,
        A: AnyMatrix,
        intercept: bool,
        ones: FloatArray | None,
        prior: Term | None,
        hinges: tuple[object, ...] | None,
        mass: float,
        method: int = ...,
        most_work: float = 0.0,
    ) -> None: ...
    def solve(
        self,
        noise: Term,
        target: FloatArray | None,
        start: FloatArray | None,
        pilot: Term | None,
        counts: FloatArray | None,
        may_diverge: bool,
        monitor: Monitor,
    ) -> tuple[int, FloatArray, float, FloatArray, tuple[int, ...]]: ...
    def inverse_root(self, noise: Term) -> tuple[FloatArray, list[int]]: ...
