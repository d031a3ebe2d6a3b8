"""Anderson's acceleration of a fixed-point iteration."""

import numpy as np

from convexdet._inputs import FloatArray

MEMORY = 20  # steps; in trials half as many took a tenth more iterations, and twice as many saved few
_RIDGE = 1e-10  # keeps the least-squares problem solvable when the steps are dependent
_SETBACK = 1.5  # an extrapolation that lengthens the step by this factor is taken back


class Anderson:
    """Goes to the mixture of the last few images whose steps, mixed alike, cancel best."""

    def __init__(self, size: int) -> None:
        self._steps, self._images = np.empty((MEMORY, size)), np.empty((MEMORY, size))  # their differences
        self._gram = np.empty((MEMORY, MEMORY))
        self._count = 0
        self._last: tuple[FloatArray, FloatArray, float] | None = None

    def next_point(self, point: FloatArray, step: FloatArray, length: float) -> FloatArray:
        """The plain iteration would go to ``point + step``, and ``length`` is the norm of that step."""
        image = point + step
        last, self._last = self._last, (step, image, length)
        if last is None:
            return image
        if self._count and length > _SETBACK * last[2]:
            self._count, self._last = 0, None
            return last[1]
        newest, self._count = self._count % MEMORY, self._count + 1
        self._steps[newest], self._images[newest] = (step - last[0]).ravel(), (image - last[1]).ravel()
        held = min(self._count, MEMORY)
        steps, gram = self._steps[:held], self._gram[:held, :held]
        gram[newest] = gram[:, newest] = steps @ steps[newest]
        gram[newest, newest] = gram[newest, newest] * (1 + _RIDGE) + (_RIDGE * length) ** 2
        mixed: FloatArray = np.linalg.solve(gram, steps @ step.ravel()) @ self._images[:held]
        return image - mixed.reshape(image.shape)
