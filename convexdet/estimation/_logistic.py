"""The logistic model of labels."""

from __future__ import annotations

from math import log
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.terms.catalogue import Logistic
from convexdet._core.terms.term import Scaled
from convexdet._inputs import FloatArray, as_vector, require, require_same_index
from convexdet._result import cached_property
from convexdet.estimation._density import Density, Part
from convexdet.estimation._fit import Fit
from convexdet.estimation._model import read_model
from convexdet.estimation._outcomes import level_start, maximize
from convexdet.estimation._smooth import Likelihood

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options
    from convexdet.estimation._inference import Errors

_MOST_EXPONENT = 709.0  # whose exponential is finite
_UNEVEN = 4.0  # odds from which starting the intercept at them saves a step
_SEPARATION = "the classes are separated, completely or but for ties,"


class LogisticFit(Fit):
    """The result of `fit_logistic`. `predict` gives the probability of a one."""

    @cached_property
    def log_likelihood(self) -> float:
        """The logarithm of the probability of the labels."""
        return -float(np.sum(self._model.row_weights * self._derivatives()[0]))

    def _derivatives(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        return Logistic(self._model.select(self._y)).at(-self._misfit)

    def _title(self) -> str:
        return "Logistic model"

    def _mean(self, predictor: FloatArray) -> FloatArray:
        against: FloatArray = np.exp(np.minimum(-predictor, _MOST_EXPONENT))
        return 1 / (1 + against)

    def _find_errors(self) -> Errors:
        from convexdet.estimation._inference import curvature_errors

        curvatures = self._model.row_weights * self._derivatives()[2]
        return curvature_errors(self._model, curvatures, self.coef, "Fisher information")


def fit_logistic(
    U: ArrayLike,
    y: ArrayLike,
    *,
    prior: Density | None = None,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    constraints: Any = None,
    **options: Unpack[Options],
) -> LogisticFit:
    """Estimate a and b in P(y = 1) = 1 / (1 + exp(−aᵀu − b)), by maximum likelihood or with a prior on a.

    Parameters
    ----------
    U : array_like or sparse matrix of shape (n, p)
        A row u for each observation. A vector is one column.
    y : array_like of shape (n,)
        Labels, each 0 or 1.
    intercept : bool, default True
    prior, weights, bounds, constraints, **options
        As in `fit_linear`.

    Returns
    -------
    LogisticFit

    Raises
    ------
    UnboundedError
        If the classes are separated, so that the likelihood has no maximizer. Its ``direction`` has an entry
        for each coefficient, and then one for the intercept if there is one.
    InfeasibleError, ConvergenceError
        As in `fit_linear`.

    Examples
    --------
    >>> fit = fit_logistic([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1])
    >>> print(fit.predict([0, 1]).round(6))
    [0.333333 0.666667]
    """
    monitor = Monitor(options)
    model = read_model(U, "U", intercept, prior, weights, bounds, constraints)
    if type(y) is not np.ndarray or weights is not None:
        require_same_index(U=U, y=y, weights=weights)
    labels = as_vector(y, "y", model.all_rows.shape[0]).copy()
    term: Any = Logistic(labels)
    ones = term.count_ones()
    if ones < 0:
        require((labels == 0) | (labels == 1), labels, "y", "hold only the labels 0 and 1")
    if model.weights is not None:
        term = Scaled(Logistic(model.select(labels)), len(model.weights), 0.0, 1.0, model.weights)
    odds = (ones + 0.5) / (len(labels) - ones + 0.5)
    is_uneven = model.intercept and model.weights is None and not 1 / _UNEVEN < odds < _UNEVEN
    likelihood = Likelihood(
        Part(term), level_start(model, log(odds)) if is_uneven else None, None, None, True
    )
    estimate = maximize(model, likelihood, lambda: 2 * model.select(labels) - 1, _SEPARATION, monitor)
    return LogisticFit._from(model, labels, estimate, monitor)
