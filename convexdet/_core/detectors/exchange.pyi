from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.model.program import Program, Solution
from convexdet._inputs import FloatArray

def exchange_moves(
    game: Program,
    ceilings: Sequence[tuple[int, float, float, int, FloatArray, FloatArray]],
    moves: NDArray[np.intp],
    free: int,
    limits: FloatArray,
    monitor: Monitor,
) -> Solution: ...
