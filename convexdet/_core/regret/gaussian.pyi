from convexdet._inputs import FloatArray

def null_intervals(
    mean: float,
    log_threshold: float,
    sigma: FloatArray,
    variance: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
) -> None: ...
def interval_costs(
    stakes: tuple[float, float, float, float],
    lower: FloatArray,
    upper: FloatArray,
    null_precision: FloatArray,
    signal_precision: FloatArray,
    costs: FloatArray,
    paired: bool,
) -> None: ...
