"""Detecting a Gaussian signal in Gaussian noise of unknown level, with exact costs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.regret.gaussian import interval_costs, null_intervals
from convexdet._inputs import FloatArray, as_array, as_number, require
from convexdet._result import Result
from convexdet.regret.binary import Stakes, as_binary_loss, as_probabilities, stakes_at, threshold_detector

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet.detection import Detector


def gaussian_detection_cost(
    signal_mean: float = 5,
    signal_variance: float | None = 8,
    prior: float = 0.5,
    loss: ArrayLike | None = None,
) -> GaussianCost:
    """The cost of the likelihood-ratio test for an assumed noise level σ, under the true one.

    Hypothesis 0 is N(0, σ²) and hypothesis 1 is N(signal_mean, signal_variance + σ²). The test has two
    thresholds, one, or none, and its cost is exact.

    Parameters
    ----------
    signal_mean : float
    signal_variance : float or None
        ``None`` makes it uncertain too: the parameter is then the pair (σ, signal variance).
    prior : float
        The probability of hypothesis 1.
    loss : array_like of shape (2, 2), optional
        ``loss[i, j]`` is the cost of deciding i when j is true. By default the cost is the error probability.

    Returns
    -------
    GaussianCost
        ``cost(assumed, true)`` broadcasts, and ``cost.detector(assumed)`` is the test itself.

    Examples
    --------
    >>> import convexdet as cd
    >>> cost = cd.gaussian_detection_cost()
    >>> cost(3.0, [0.5, 3.0]).round(4)
    array([0.1139, 0.236 ])
    >>> cost.detector(1.35).decide([-9.0, 0.0, 4.0])
    array([1, 0, 1])
    """
    if signal_variance is not None:
        signal_variance = as_number(signal_variance, "signal_variance")
        if signal_variance < 0:
            raise ValueError(f"signal_variance must be 0 or more, but it is {signal_variance}")
    prior = float(as_probabilities(as_number(prior, "prior"), "prior"))
    stakes = stakes_at(prior, as_binary_loss(loss))
    return GaussianCost(
        signal_mean=as_number(signal_mean, "signal_mean"),
        signal_variance=signal_variance,
        prior=prior,
        _stakes=stakes,
        _log_threshold=float(stakes.log_threshold()),
    )


class GaussianCost(Result):
    """What `gaussian_detection_cost` returns."""

    _shown = ("signal_mean", "signal_variance", "prior")
    signal_mean: float
    signal_variance: float | None
    prior: float
    _stakes: Stakes
    _log_threshold: float

    def __call__(self, design: ArrayLike, truth: ArrayLike) -> FloatArray:
        """The cost of the test for ``design`` when ``truth`` holds."""
        interval = self._null_interval(*self._components(design, "design"))
        sigma, variance = self._components(truth, "truth")
        operands = [*interval, 1 / sigma, 1 / np.hypot(sigma, np.sqrt(variance))]
        costs = np.empty(np.broadcast(interval[0], sigma).shape)
        paired = not (interval[0].shape[1:] == (1,) and sigma.shape[:-1] in ((), (1,)))
        if paired and interval[0].shape != sigma.shape:
            operands = [np.broadcast_to(operand, costs.shape) for operand in operands]
        lower, upper, null_precision, signal_precision = map(np.ascontiguousarray, operands)
        stakes = (abs(self.signal_mean), *self._stakes)
        interval_costs(stakes, lower, upper, null_precision, signal_precision, costs, paired)
        return costs[()]

    def detector(self, design: ArrayLike) -> Detector:
        """The test for one assumed parameter. It decides on raw measurements; its ``D`` is for that truth."""
        sigma, variance = self._components(design, "design")
        if sigma.size != 1:
            raise ValueError(f"design must be one parameter, but has shape {np.shape(design)}")
        interval = np.ravel(self._null_interval(sigma, variance))
        thresholds = np.sort(interval * math.copysign(1, self.signal_mean))
        spread = np.hypot(sigma, np.sqrt(variance)).item()
        models = [_Normal(0, sigma.item()), _Normal(self.signal_mean, spread)]
        return threshold_detector(models, self._stakes, thresholds, 1)

    def _components(self, parameter: ArrayLike, name: str) -> tuple[FloatArray, Any]:
        """σ and the signal variance."""
        sigma = array = as_array(parameter, name)
        variance: Any = self.signal_variance
        if variance is None:
            if array.shape[-1:] != (2,):
                raise ValueError(f"{name} must hold pairs (σ, signal variance), but has shape {array.shape}")
            sigma, variance = array[..., 0], array[..., 1]
            require(variance >= 0, variance, f"{name}'s signal variance", "be 0 or more")
        require(sigma > 0, sigma, f"{name}'s σ", "be positive")
        return sigma, variance

    def _null_interval(self, sigma: FloatArray, variance: Any) -> tuple[FloatArray, FloatArray]:
        """Where the test decides 0, after a reflection that makes the signal's mean positive."""
        lower, upper = np.empty(sigma.shape), np.empty(sigma.shape)
        parameters = np.ravel(sigma), np.full(sigma.shape, variance)
        null_intervals(abs(self.signal_mean), self._log_threshold, *parameters, lower, upper)
        return lower, upper


class _Normal(NamedTuple):
    """As much of ``scipy.stats.norm`` as `discretize` reads, without the time of its import."""

    mean: float
    deviation: float

    def cdf(self, x: FloatArray) -> FloatArray:
        return _Normal(-self.mean, self.deviation).sf(-x)

    def sf(self, x: FloatArray) -> FloatArray:
        return np.array([math.erfc(z) / 2 for z in (x - self.mean) / (self.deviation * math.sqrt(2))])
