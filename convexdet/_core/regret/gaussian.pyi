from convexdet._inputs import FloatArray

def interval_costs(
    stakes: tuple[float, float, float, float],
    lower: FloatArray,
    upper: FloatArray,
    null_precision: FloatArray,
    signal_precision: FloatArray,
    costs: FloatArray,
    paired: bool,
) -> None: ...
