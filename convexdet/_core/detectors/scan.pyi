import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

SUM_SLACK: float

def is_stochastic(P: FloatArray) -> bool: ...
def best_decisions(
    P: FloatArray, gain: FloatArray, ties_to_last: bool = False
) -> tuple[NDArray[np.intc], FloatArray] | None: ...
