import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

SUM_SLACK: float

def is_stochastic(P: FloatArray) -> bool: ...
def best_decisions(
    P: FloatArray, cost: FloatArray | None, ties_to_last: bool = False
) -> tuple[NDArray[np.intc], FloatArray, float] | None: ...
def rule_of(decisions: NDArray[np.intc], m: int) -> FloatArray: ...
