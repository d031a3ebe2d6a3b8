"""The cost of Bayes detectors for a caller's own model with discrete outcomes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.detectors.tally import best_decisions
from convexdet._inputs import FloatArray, as_array, as_dense_matrix, as_weights, normalized
from convexdet._result import Result
from convexdet.detection import Detector, bayes_detector
from convexdet.detection.inputs import as_table, error_loss, refuse_model

if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike

_TILE = 128  # parameters whose matrices are held side by side for one product
_REMEMBERED_BYTES = 2**26  # a study keeps the model's matrices up to this much memory


def detection_cost(
    model: Callable[[Any], ArrayLike],
    prior: ArrayLike | None = None,
    loss: ArrayLike | None = None,
    *,
    components: int | None = None,
) -> ModelCost:
    """The cost of the Bayes detector for ``model(assumed)``, when outcomes follow ``model(true)``.

    Parameters
    ----------
    model : callable
        ``model(θ)`` gives the n×m matrix P, with a column for each hypothesis, for one number or vector θ.
    prior : array_like of shape (m,), optional
        The hypotheses' weights, which are scaled to sum to 1; equal by default.
    loss : array_like of shape (m, m), optional
        ``loss[i, j]`` is the cost of deciding i when j is true. By default the cost is the error probability.
    components : int, optional
        The length of θ, or 0 for a number. `globally_robust` reads it from its grid. When the cost is
        called directly, θ is by default a number if the model accepts one.

    Returns
    -------
    ModelCost
        ``cost(assumed, true)`` broadcasts, and ``cost.detector(assumed)`` is the detector itself.

    Examples
    --------
    >>> import convexdet as cd
    >>> cost = cd.detection_cost(lambda flip: [[0.8, flip], [0.2, 1 - flip]])
    >>> cost(0.1, [0.1, 0.3])
    array([0.15, 0.25])
    """
    if not callable(model):
        raise ValueError(f"model must be a function from the parameter to P, not {type(model).__name__}")
    if prior is not None:
        prior = normalized(as_weights(prior, "prior"))
    if loss is not None:
        loss = as_dense_matrix(loss, "loss").copy()
    return ModelCost(model=model, prior=prior, loss=loss, components=components)


class ModelCost(Result):
    """What `detection_cost` returns."""

    _shown = ("model", "prior", "loss")
    model: Callable[[Any], Any]
    prior: FloatArray | None
    loss: FloatArray | None
    components: int | None

    def __call__(self, design: ArrayLike, truth: ArrayLike) -> FloatArray:
        """The cost of the detector for ``design`` when ``truth`` holds."""
        design, truth = as_array(design, "design"), as_array(truth, "truth")
        components = self._components_of(design, truth) if self.components is None else self.components
        return ModelSweep(self, components)(design, truth)

    def detector(self, design: ArrayLike) -> Detector:
        """The Bayes detector for one assumed parameter. It decides on the model's outcomes."""
        P = self.model(as_array(design, "design")[()])
        return bayes_detector(P, _prior_or_uniform(self.prior, as_table(P)), self.loss)

    def _components_of(self, design: FloatArray, truth: FloatArray) -> int:
        if design.ndim == 0 or design.size == 0 or design.shape[-1:] != truth.shape[-1:]:
            return 0
        try:
            self.model(design.flat[0])
        except (TypeError, IndexError):  # what unpacking or indexing a number raises
            return int(design.shape[-1])
        return 0


class ModelSweep:
    """A `ModelCost` for one study: it knows the parameter's shape, and calls the model once for each value.

    The cost is the inner product of a design's charges, Σᵢ Tᵢₖ priorⱼ lossᵢⱼ, with the truth's Pₖⱼ.
    """

    def __init__(
        self,
        cost: ModelCost,
        components: int,
        executor: Executor | None = None,
        before_calls: Callable[[], None] = lambda: None,
    ) -> None:
        self._cost, self._parameter_shape = cost, (components,) if components else ()
        self._map: Any = map if executor is None else executor.map
        self._before_calls = before_calls
        self._known: dict[bytes, FloatArray] = {}
        self._matrix_shape: tuple[int, ...] | None = None  # the first matrix also settles the next two
        self._stakes = self._prices = np.empty(0)

    def __call__(self, design: FloatArray, truth: FloatArray) -> FloatArray:
        designs, rows = self._listed(design, "design")
        truths, columns = self._listed(truth, "truth")
        if rows.shape[1:] == (1,) and columns.shape[:-1] in ((), (1,)):
            return self._table(designs, truths)
        rows, columns = np.broadcast_arrays(rows, columns)
        costs = np.empty(rows.shape)
        for first in range(0, costs.size, _TILE):
            part = slice(first, first + _TILE)
            charges = self._evaluate(designs[rows.flat[part]])[:, 0]
            costs.flat[part] = np.einsum(
                "ik,ik->i", charges, self._evaluate(truths[columns.flat[part]])[:, 1]
            )
        return costs[()]

    def _listed(self, parameters: FloatArray, name: str) -> tuple[FloatArray, Any]:
        """The parameters as a list, and each one's place in it."""
        outer = parameters.shape[: parameters.ndim - len(self._parameter_shape)]
        if outer + self._parameter_shape != parameters.shape:
            raise ValueError(f"{name} must end in shape {self._parameter_shape}, but has {parameters.shape}")
        listed = parameters.reshape(-1, *self._parameter_shape)
        return listed, np.arange(len(listed)).reshape(outer)

    def _table(self, designs: FloatArray, truths: FloatArray) -> FloatArray:
        costs = np.empty((len(designs), len(truths)))
        for row in range(0, len(designs), _TILE):
            charges = self._evaluate(designs[row : row + _TILE])[:, 0]
            for column in range(0, len(truths), _TILE):
                P = self._evaluate(truths[column : column + _TILE])[:, 1]
                costs[row : row + _TILE, column : column + _TILE] = charges @ P.T
        return costs

    def _evaluate(self, parameters: FloatArray) -> FloatArray:
        """For each parameter, its flattened charges and its flattened P."""
        keys = [parameter.tobytes() for parameter in parameters]
        new = {key: value for key, value in zip(keys, parameters, strict=True) if key not in self._known}
        if new:
            self._before_calls()
        matrices = self._map(self._cost.model, new.values())
        found = {key: self._charges_and_matrix(P, new[key]) for key, P in zip(new, matrices, strict=True)}
        pairs = np.array([found[key] if key in found else self._known[key] for key in keys])
        if (len(self._known) + len(found)) * pairs[0].nbytes <= _REMEMBERED_BYTES:
            self._known.update(found)
        return pairs.reshape(len(keys), 2, -1)

    def _charges_and_matrix(self, matrix: Any, parameter: Any) -> FloatArray:
        try:
            P = as_table(matrix)
            if self._matrix_shape is None:
                self._set_stakes(P)
            if P.shape == self._matrix_shape:
                decisions, _, _ = best_decisions(P, self._prices) or refuse_model(P)
                return np.concatenate((self._stakes.take(decisions, 0), P))
        except ValueError as error:
            raise ValueError(f"model({parameter}): {error}") from None
        raise ValueError(f"model({parameter}) has shape {P.shape}, but others have {self._matrix_shape}")

    def _set_stakes(self, P: FloatArray) -> None:
        prior, loss = _prior_or_uniform(self._cost.prior, P), self._cost.loss
        bayes_detector(P, prior, loss)  # which refuses a prior or a loss that does not fit
        self._matrix_shape, self._stakes = P.shape, (error_loss(len(prior)) if loss is None else loss) * prior
        self._prices = prior if loss is None else self._stakes


def _prior_or_uniform(prior: FloatArray | None, P: FloatArray) -> FloatArray:
    return np.full(P.shape[1], 1 / P.shape[1]) if prior is None else prior
