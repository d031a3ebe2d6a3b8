from convexdet._inputs import FloatArray

def hinge_rows(
    parts: tuple[object, ...] | None, width: int
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]: ...
