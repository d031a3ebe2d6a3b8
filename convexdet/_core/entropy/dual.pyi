from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray

def close_forbidden(rows: list[tuple[FloatArray, float, float]], upper: FloatArray) -> None: ...
def nearest_distribution(
    rows: list[tuple[FloatArray, float, float]], q: FloatArray | None, points: int, monitor: Monitor
) -> tuple[int, FloatArray]: ...
