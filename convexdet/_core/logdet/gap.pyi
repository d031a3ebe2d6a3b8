from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray

class Judge:
    precision: FloatArray
    covariance: FloatArray
    def __init__(self, Y: FloatArray, penalty: FloatArray) -> None: ...
    def is_optimal(self, precision: FloatArray, monitor: Monitor) -> bool: ...

def dual_residual(
    precision: FloatArray, covariance: FloatArray, sample_covariance: FloatArray, penalty: FloatArray
) -> float: ...
