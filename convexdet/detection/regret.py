"""The best of all randomized detectors under the criteria of globally robust design."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.detectors.goals import state_regret
from convexdet._inputs import FloatArray, as_array, as_weights, normalized, require
from convexdet.detection.closed_form import least_cost
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.inputs import (
    as_scenarios,
    as_square,
    error_loss,
    require_same_hypotheses,
)
from convexdet.detection.scenarios import as_detector, solve

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options

_CRITERIA = ("minimax", "grm", "mad", "med")


def regret_detector(
    scenarios: Any,
    *,
    criterion: str = "grm",
    prior: ArrayLike | None = None,
    loss: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Detector:
    """The best of all randomized detectors, when it is unknown which scenario is true.

    A scenario's cost is the sum of ``prior[j] * loss[i, j] * D[i, j]``, and its regret is that cost less the
    cost of its own Bayes detector. Both are linear in T, so no search among assumed parameters does better.

    Parameters
    ----------
    scenarios : list of k array_like of shape (n, m)
        The matrices P that may be true. With a prior for each scenario, one P may stand for all.
    criterion : {"grm", "minimax", "mad", "med"}
        Minimize the largest regret, the largest cost, the mean regret, or its mean under ``weights``.
    prior : array_like of shape (m,) or (k, m), optional
        Weights of the hypotheses, which are scaled to sum to 1; uniform if missing.
    loss : array_like of shape (m, m), optional
        The cost of deciding i when j is true. By default each error costs 1.
    weights : array_like of shape (k,), optional
        Of the scenarios, for ``"med"``. They are scaled to sum to 1.
    **options
        See `Options`.

    Returns
    -------
    Detector
        With each scenario's ``regret``. Its ``objective`` is the criterion, and its ``D`` the worst case.

    Examples
    --------
    An unknown prior, where the best test is randomized:

    >>> P = [[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]]
    >>> regret_detector([P, P], prior=[[0.8, 0.2], [0.2, 0.8]]).regret.round(6)
    array([0.035556, 0.035556])
    """
    monitor, models = Monitor(options), as_scenarios(scenarios, "scenarios")
    require_same_hypotheses(scenarios, {"prior": prior, "loss": loss})
    m = models.shape[2]
    priors = _as_priors(prior, len(models), m)
    probabilities = _scenario_probabilities(criterion, weights, len(priors))
    table = error_loss(m) if loss is None else as_square(loss, "loss", m)
    # What every decision pays under a hypothesis is no part of a regret, and would swamp its digits.
    least = table.min(axis=0)
    costs, fixed = priors[:, None] * (table - least), priors @ least
    each_model = (
        models if len(models) == len(priors) else np.broadcast_to(models, (len(priors), *models.shape[1:]))
    )
    prices = priors if loss is None else costs
    bayes = np.array([least_cost(P, price).objective for P, price in zip(each_model, prices, strict=True)])

    def describe(scenario_D: FloatArray) -> dict[str, Any]:
        cost = (costs * scenario_D).sum(axis=(1, 2))
        regret = np.maximum(cost - bayes, 0.0)
        if probabilities is not None:
            return {"regret": regret, "objective": float(probabilities @ regret)}
        return {"regret": regret, "objective": max((regret if criterion == "grm" else cost + fixed).tolist())}

    if probabilities is not None:
        T = _least_mean_cost(each_model, probabilities[:, None] * priors, table)
        scenario_D = T @ models
        return new_detector(T=T, _scenario_D=scenario_D, **describe(scenario_D), report=monitor.report())
    bounds = bayes if criterion == "grm" else fixed.max() - fixed
    answer = solve(state_regret(models, table, priors, bounds), monitor)
    return as_detector(answer, monitor, **describe(answer.scenario_D))


def _least_mean_cost(models: FloatArray, weights: FloatArray, loss: FloatArray) -> FloatArray:
    """The Bayes detector of the mixture that ``weights``, scenarios by hypotheses, make."""
    prior = weights.sum(axis=0)
    shares = np.where(prior > 0, weights, 1.0)
    return least_cost(np.einsum("sj,skj->kj", shares / shares.sum(axis=0), models, order="C"), prior * loss).T


def _as_priors(prior: Any, count: int, m: int) -> FloatArray:
    """A distribution over the hypotheses for each scenario."""
    if prior is None:
        return np.full((count, m), 1 / m)
    table = as_array(prior, "prior")
    if table.ndim != 2 or table.size == m:
        return normalized(as_weights(table, "prior", m))[None].repeat(count, axis=0)
    if table.shape[1] != m or not len(table) or count not in (1, len(table)):
        raise ValueError(f"prior must have shape ({m},) or {(count, m)}, but has shape {table.shape}")
    require(table >= 0, table, "prior", "not be negative")
    for s in np.flatnonzero(~table.any(axis=1))[:1]:
        raise ValueError(f"prior[{s}] must not be all zero")
    return normalized(table)


def _scenario_probabilities(criterion: Any, weights: Any, count: int) -> FloatArray | None:
    """Those of a mean criterion, or None for a worst case."""
    if criterion not in _CRITERIA:
        raise ValueError(f"criterion must be one of {', '.join(_CRITERIA)}, not {criterion!r}")
    if hasattr(weights, "pdf"):
        raise ValueError(
            "weights must hold a number for each scenario: pass the pdf's values at their parameters"
        )
    given = None if weights is None else normalized(as_weights(weights, "weights", count))
    if criterion == "med" and given is None:
        raise ValueError("criterion 'med' needs weights: the probability of each scenario")
    return np.full(count, 1 / count) if criterion == "mad" else given if criterion == "med" else None
