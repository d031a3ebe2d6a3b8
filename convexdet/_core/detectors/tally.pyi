from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

def best_decisions(
    P: FloatArray, cost: FloatArray | None, ties_to_last: bool = False
) -> tuple[NDArray[np.intc], FloatArray, float] | None: ...
def responses(T: FloatArray, decisions: NDArray[np.intc], models: Iterable[Any]) -> FloatArray | None: ...
def rule_of(decisions: NDArray[np.intc], m: int) -> FloatArray: ...
def sure_decisions(T: FloatArray) -> NDArray[np.intc]: ...
