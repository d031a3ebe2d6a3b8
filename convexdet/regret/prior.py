"""A binary test between two known continuous models, whose prior probability is uncertain."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._inputs import FloatArray, as_number
from convexdet._result import Result
from convexdet.regret.binary import as_binary_loss, as_probabilities, stakes_at, threshold_detector
from convexdet.regret.likelihood_ratio import LikelihoodRatio, Model

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from convexdet.detection import Detector


def unknown_prior_cost(models: Sequence[Any], loss: ArrayLike | None = None) -> UnknownPriorCost:
    """The cost of the likelihood-ratio test for an assumed prior P₁ of hypothesis 1, under the true one.

    The least cost is concave in P₁, and each test's cost is a tangent to it.

    Parameters
    ----------
    models : (null, alternative)
        Continuous distributions with vectorized ``pdf`` and ``cdf``, as ``scipy.stats`` has. Their
        likelihood ratio need not be monotone.
    loss : array_like of shape (2, 2), optional
        ``loss[i, j]`` is the cost of deciding i when j is true. By default the cost is the error probability.

    Returns
    -------
    UnknownPriorCost
        ``cost(assumed, true)`` broadcasts, and ``cost.detector(assumed)`` is the test itself.

    Examples
    --------
    >>> import convexdet as cd
    >>> from scipy.stats import norm
    >>> cost = cd.unknown_prior_cost((norm(0, 1), norm(2, 1)))
    >>> cost(0.5, [0.0, 0.5, 1.0]).round(5)
    array([0.15866, 0.15866, 0.15866])
    """
    if not hasattr(models, "__len__") or len(models) != 2:
        raise ValueError("models must be a pair: (null, alternative)")
    loss = as_binary_loss(loss)
    return UnknownPriorCost(
        loss=loss, _ratio=LikelihoodRatio(Model(models[0], "models[0]"), Model(models[1], "models[1]"))
    )


class UnknownPriorCost(Result):
    """What `unknown_prior_cost` returns."""

    _shown = ("loss",)
    loss: FloatArray
    _ratio: LikelihoodRatio

    def __call__(self, design: ArrayLike, truth: ArrayLike) -> FloatArray:
        """The cost of the test for the prior ``design`` when the prior is ``truth``."""
        assumed = as_probabilities(design, "design")
        stakes = stakes_at(as_probabilities(truth, "truth"), self.loss)
        levels, which = np.unique(stakes_at(assumed, self.loss).log_threshold(), return_inverse=True)
        false_alarm, miss = (error[which].reshape(assumed.shape) for error in self._ratio.errors(levels))
        costs: FloatArray = stakes.fixed + stakes.false_alarm * false_alarm + stakes.miss * miss
        return costs

    def detector(self, design: float) -> Detector:
        """The test for one assumed prior. It decides on raw measurements."""
        stakes = stakes_at(as_probabilities(as_number(design, "design"), "design"), self.loss)
        first, crossings = self._ratio.regions(stakes.log_threshold().reshape(1))
        return threshold_detector(self._ratio.models, stakes, crossings[0], int(first[0]))
