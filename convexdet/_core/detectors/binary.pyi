from convexdet._inputs import FloatArray

def threshold_test(
    P: FloatArray, slope: float, level: float
) -> tuple[FloatArray, FloatArray, float, FloatArray]: ...
