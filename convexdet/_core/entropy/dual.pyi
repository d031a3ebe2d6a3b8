from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray

def forbidden_points(rows: list[tuple[FloatArray, float, float]], logit: FloatArray) -> None: ...
def nearest_distribution(
    rows: list[tuple[FloatArray, float, float]], q: FloatArray | None, points: int, monitor: Monitor
) -> tuple[int, FloatArray]: ...
