from collections.abc import Sequence

from convexdet._core.base.monitor import Monitor
from convexdet._inputs import AnyMatrix, FloatArray

def fit_polyhedral(
    A: AnyMatrix,
    y: FloatArray,
    intercept: bool,
    weights: FloatArray | None,
    hinges: Sequence[tuple[float, float, float]] | None,
    monitor: Monitor,
    extra: tuple[FloatArray, FloatArray, FloatArray, FloatArray] | None = None,
) -> tuple[int, FloatArray, float, FloatArray, tuple[int, ...]]: ...
