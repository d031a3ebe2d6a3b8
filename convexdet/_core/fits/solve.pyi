from convexdet._core.base.monitor import Monitor
from convexdet._core.terms.term import Term
from convexdet._inputs import AnyMatrix, FloatArray

class SmoothFit:
    def __init__(
        self,
        A: AnyMatrix,
        intercept: bool,
        ones: FloatArray | None,
        prior: Term | None,
        hinges: tuple[object, ...] | None,
        mass: float,
        mode: float | FloatArray = 0.0,
        is_repeated: bool = False,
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
        polishes: bool = False,
    ) -> tuple[int, FloatArray, float, FloatArray, tuple[int, ...] | None] | None: ...
    def solve_by_factor(
        self,
        noise: Term,
        target: FloatArray | None,
        start: FloatArray | None,
        counts: FloatArray | None,
        monitor: Monitor,
    ) -> tuple[int, FloatArray, float, FloatArray, tuple[int, ...] | None] | None: ...
    def dependent_places(self, noise: Term, leeway: float = 0.0) -> list[int]: ...
    def inverse_root(self, noise: Term) -> tuple[FloatArray, list[int]]: ...
