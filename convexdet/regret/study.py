"""Evaluating a cost function: in blocks, perhaps on an executor, with its values checked."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from convexdet._core.base.arrays import is_clean
from convexdet._core.base.monitor import Monitor
from convexdet._errors import not_converged
from convexdet._inputs import FloatArray, as_array
from convexdet._result import Result
from convexdet.regret.criteria import Block
from convexdet.regret.model import ModelCost, ModelSweep

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from concurrent.futures import Executor

    from convexdet._options import Options

    Cost: TypeAlias = Callable[[FloatArray, FloatArray], Any]

BLOCK = 2**16  # costs evaluated in one call: half a megabyte for each of the cost function's temporaries
_TASKS = 32  # for an executor, from each block
_ROUNDING = 1e-12  # of a cost, relatively
# A study asks several questions of one table of costs, so each immutable cost's last block is kept.
_MEMORIES: WeakKeyDictionary[Result, dict[str, Any]] = WeakKeyDictionary()

Value = TypeVar("Value")


class Truths(NamedTuple):
    """Values of the true parameter, and the least cost at each."""

    points: FloatArray
    optimal: FloatArray

    def at(self, index: Any) -> Truths:
        return Truths(self.points[index].copy(), self.optimal[index].copy())


class Study:
    """One call's cost function and options."""

    def __init__(
        self, cost: Cost, parameter_shape: tuple[int, ...], executor: Executor | None, options: Options
    ) -> None:
        if not callable(cost):
            raise ValueError(f"cost must be a function of (design, truth), not {type(cost).__name__}")
        if isinstance(cost, ModelCost):
            # The costly part is the model, so the executor runs that, once for each parameter.
            cost, executor = ModelSweep(cost, sum(parameter_shape), executor, self.proceed), None
        self._cost, self._executor, self._parameter_axes = cost, executor, len(parameter_shape)
        self.is_costly = executor is not None
        self.monitor, self._best = Monitor(options), None
        self._memory = _MEMORIES.setdefault(cost, {}) if isinstance(cost, Result) else None

    def step(self, best: Any, value: float, gap: float) -> None:
        """Report progress before more work, and raise if the caller's limits say to stop at ``best``."""
        self._best, self.monitor.objective, self.monitor.gap = best, value, gap
        self.proceed()

    def proceed(self) -> None:
        """As `step`, within long work that has no new figures yet."""
        if self.monitor.should_stop():
            raise not_converged(self.monitor.stop_reason, self._best)

    def truths(self, points: FloatArray) -> Truths:
        return self._recall(self._truths, points)

    def blocks(self, designs: FloatArray, truths: Truths) -> Iterator[tuple[slice, Block]]:
        """A few designs at a time, with their place in ``designs``."""
        for rows in _slices(len(designs), max(1, BLOCK // len(truths.points))):
            yield rows, self._recall(self._block, designs[rows], *truths)

    def costs(self, design: Any, truths: Truths) -> FloatArray:
        """One design's cost curve."""
        return self._block(np.asarray(design)[None], *truths).costs.reshape(-1)

    def _recall(self, compute: Callable[..., Value], *arrays: FloatArray) -> Value:
        """``compute(*arrays)``, which an immutable cost does not repeat if that was its last such call."""
        if self._memory is None:
            return compute(*arrays)
        key = [(array.shape, array.tobytes()) for array in arrays]
        last: tuple[Any, Value] | None = self._memory.get(compute.__name__)
        if last is None or last[0] != key:
            last = self._memory[compute.__name__] = key, compute(*arrays)
        return last[1]

    def _truths(self, points: FloatArray) -> Truths:
        parts = [self._evaluate(points[part], points[part]) for part in _slices(len(points), BLOCK)]
        optimal = np.concatenate(parts) if len(parts) > 1 else parts[0].copy()
        if optimal[worst := optimal.argmax()] == np.inf:
            raise ValueError(f"cost(θ, θ) must be finite, but is inf at θ = {points[worst]}")
        return Truths(points, optimal)

    def _block(self, designs: FloatArray, points: FloatArray, optimal: FloatArray) -> Block:
        block = Block(self._evaluate(designs[:, None], points[None]), optimal)
        if block.least_regret < 0:
            self._refuse_negative_regret(designs, points, block)
        return block

    def _refuse_negative_regret(self, designs: FloatArray, points: FloatArray, block: Block) -> None:
        gain, rounding = -block.least_regret, _ROUNDING * np.abs(block.optimal).max()
        if gain <= rounding:
            return
        regrets = block.costs - block.optimal
        spread = max(np.ptp(block.optimal), regrets[np.isfinite(regrets)].max())
        if gain > rounding + self.monitor.tol * spread:
            row, column = np.unravel_index(np.argmin(regrets), regrets.shape)
            raise ValueError(
                f"cost(θ, θ) must be the least cost at θ, but at θ = {points[column]} the design "
                f"{designs[row]} beats it by {gain:.3g}; the arguments are cost(design, truth)"
            )

    def _evaluate(self, designs: FloatArray, truths: FloatArray) -> FloatArray:
        if self._executor is None:
            return self._checked(self._cost(designs.copy(), truths.copy()), designs, truths)
        outer = self._outer_shape(designs, truths)
        axis = int(np.argmax(outer))
        count = min(_TASKS, outer[axis])
        pieces = [
            np.array_split(whole.copy(), count, axis) if whole.shape[axis] > 1 else [whole.copy()] * count
            for whole in (designs, truths)
        ]
        answers = self._executor.map(self._cost, *pieces)
        return np.concatenate([self._checked(*task) for task in zip(answers, *pieces, strict=True)], axis)

    def _outer_shape(self, designs: FloatArray, truths: FloatArray) -> tuple[int, ...]:
        """They are two lists of one length, or a column and a row."""
        return designs.shape[:1] + truths.shape[1 : truths.ndim - self._parameter_axes]

    def _checked(self, answer: Any, designs: FloatArray, truths: FloatArray) -> FloatArray:
        costs, expected = np.asarray(answer), self._outer_shape(designs, truths)
        if self._parameter_axes and costs.shape == (*expected, 1) and designs.shape[-1] == 1:
            return self._checked(costs[..., 0], designs, truths)  # a grid of numbers, given as a column
        if costs.shape != expected:
            raise ValueError(
                f"cost must broadcast: for a design of shape {designs.shape} and a truth of shape "
                f"{truths.shape} it must return shape {expected}, but returned {costs.shape}"
            )
        if is_clean(answer, len(expected)):
            return costs
        if costs.dtype.kind == "f" and not costs.min() > -np.inf:
            place = np.unravel_index(np.argmin(costs > -np.inf), expected)
            design, truth = (each[place] for each in np.broadcast_arrays(designs, truths))
            value = "NaN" if np.isnan(costs[place]) else "-inf"
            raise ValueError(f"cost returned {value} for the design {design} and the truth {truth}")
        return as_array(answer, "cost", infinite=True)


def _slices(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]
