"""Detectors that balance the hypotheses against each other."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Unpack, cast

from convexdet._core.base.monitor import Monitor
from convexdet._core.detectors.binary import threshold_test
from convexdet._inputs import FloatArray, as_number
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.goals import Goal, make_goal, minimax_goal
from convexdet.detection.inputs import (
    as_model,
    as_scenarios,
    is_sets,
    require_binary,
    require_same_hypotheses,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import ArrayLike

    from convexdet._options import Options


def minimax_detector(P: ArrayLike, **options: Unpack[Options]) -> Detector:
    """Minimize the largest error probability over the hypotheses.

    Parameters
    ----------
    P : array_like of shape (n, m)
        ``P[k, j]`` is the probability of outcome k under hypothesis j.
    **options
        See `Options`.

    Returns
    -------
    Detector
        With the ``least_favorable_prior``, whose Bayes error equals ``worst_error``.

    References
    ----------
    A. Tkacenko, Caltech EE/ACM 150, lecture 15 (2012).

    Examples
    --------
    >>> detector = minimax_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]])
    >>> round(detector.worst_error, 6), detector.least_favorable_prior.round(6)
    (0.166667, array([0.333333, 0.666667]))
    """
    monitor, model = Monitor(options), as_model(P)
    if model.shape[1] == 2:
        return _binary_minimax(model, monitor)
    return _solver("design")(model[None], minimax_goal(model.shape[1]), monitor)


def robust_detector(uncertainty: Any, **options: Unpack[Options]) -> Detector:
    """Minimize the largest error probability over the hypotheses and over every model that may be true.

    Parameters
    ----------
    uncertainty : list of array_like of shape (n, m), or list of m DistributionSet
        The matrices P that may be true, or what is known of each hypothesis's distribution.
    **options
        See `Options`.

    Returns
    -------
    Detector
        Its ``D`` is the worst case. The Bayes error of ``least_favorable_P`` under ``least_favorable_prior``
        equals ``worst_error``.

    Examples
    --------
    >>> clear, noisy = [[0.9, 0.1], [0.1, 0.9]], [[0.8, 0.2], [0.2, 0.8]]
    >>> robust_detector([clear, noisy]).error_probabilities
    array([0.2, 0.2])
    """
    return _design(uncertainty, "uncertainty", Monitor(options), {})


def design_detector(
    P_or_uncertainty: Any,
    *,
    loss: str | ArrayLike = "error",
    prior: ArrayLike | None = None,
    values: ArrayLike | None = None,
    min_detection: ArrayLike | None = None,
    max_error: ArrayLike | None = None,
    max_bias: ArrayLike | None = None,
    max_mse: ArrayLike | None = None,
    max_mae: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Detector:
    """Minimize the largest risk over the hypotheses, or the average risk, within limits.

    The risk of hypothesis j is the sum over i of ``loss[i, j] * D[i, j]``. Under uncertainty the objective,
    after any averaging, and every limit hold for the worst member. Each limit may be one number,
    and an entry of ``None`` is open.

    Parameters
    ----------
    P_or_uncertainty : array_like of shape (n, m), list of them, or list of m DistributionSet
    loss : {"error", "mse", "mae", "bias"} or array_like of shape (m, m)
        The cost of deciding i when j is true. ``"bias"`` is the absolute value of the bias.
    prior : array_like of shape (m,), optional
        Weights, which are scaled to sum to 1. With them the average risk is minimized.
    values : array_like of shape (m,), optional
        The number that each hypothesis stands for. Bias, mean-square and absolute error need it.
    min_detection : array_like of shape (m,), optional
        ``D[j, j] >= min_detection[j]``.
    max_error : array_like of shape (m, m), optional
        ``D[i, j] <= max_error[i, j]`` off the diagonal.
    max_bias, max_mse, max_mae : array_like of shape (m,), optional
        Limits on each hypothesis's absolute bias, mean-square error and mean absolute error.
    **options
        See `Options`.

    Returns
    -------
    Detector
        Of equally good detectors, a vertex that no other dominates in the off-diagonal entries of D.

    Raises
    ------
    InfeasibleError
        If no detector meets the limits. It names those that conflict.

    Examples
    --------
    >>> P = [[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]]
    >>> design_detector(P, min_detection=[0.95, 0]).error_probabilities
    array([0.05, 0.3 ])
    """
    wishes = {
        "loss": loss,
        "prior": prior,
        "values": values,
        "min_detection": min_detection,
        "max_error": max_error,
        "max_bias": max_bias,
        "max_mse": max_mse,
        "max_mae": max_mae,
    }
    return _design(P_or_uncertainty, "P", Monitor(options), wishes)


def neyman_pearson(P_or_uncertainty: Any, false_alarm: float, **options: Unpack[Options]) -> Detector:
    """Minimize the miss probability ``D[0, 1]`` subject to ``D[1, 0] <= false_alarm``.

    Parameters
    ----------
    P_or_uncertainty : array_like of shape (n, 2), list of them, or list of 2 DistributionSet
        Hypothesis 0 is the null. Under uncertainty both probabilities are the worst case.
    false_alarm : float
    **options
        See `Options`.

    Examples
    --------
    >>> neyman_pearson([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]], 0.025).error_probabilities
    array([0.025, 0.65 ])
    """
    monitor, level = Monitor(options), as_number(false_alarm, "false_alarm")
    if not 0 <= level <= 1:
        raise ValueError(f"false_alarm must lie between 0 and 1, but is {level}")
    if is_sets(P_or_uncertainty):
        from convexdet.detection import sets

        require_binary(len(P_or_uncertainty), "the uncertainty")
        return sets.neyman_pearson(P_or_uncertainty, level, monitor)
    scenarios = as_scenarios(P_or_uncertainty, "P")
    require_binary(scenarios.shape[2])
    if len(scenarios) > 1:
        return _solver("neyman_pearson")(scenarios, level, monitor)
    T, D, error, _ = threshold_test(scenarios[0], 0.0, level)
    return new_detector(T=T, D=D, worst_error=error, objective=D.item(0, 1), report=monitor.report())


def _design(uncertainty: Any, name: str, monitor: Monitor, wishes: dict[str, Any]) -> Detector:
    if is_sets(uncertainty):
        from convexdet.detection import sets

        return sets.design(uncertainty, make_goal(len(uncertainty), wishes), monitor)
    scenarios = as_scenarios(uncertainty, name)
    require_same_hypotheses(uncertainty, wishes)
    count, _, m = scenarios.shape
    goal = make_goal(m, wishes)
    if count == 1 and m == 2:
        if goal.is_minimax:
            return _binary_minimax(scenarios[0], monitor)
        if detector := _binary_design(scenarios[0], goal, monitor):
            return detector
    return _solver("design")(scenarios, goal, monitor)


def _binary_minimax(P: FloatArray, monitor: Monitor) -> Detector:
    T, D, error, prior = threshold_test(P, 1.0, 0.0)
    return new_detector(
        T=T,
        D=D,
        worst_error=error,
        least_favorable_prior=prior,
        least_favorable_P=P.copy(),
        report=monitor.report(),
    )


def _binary_design(P: FloatArray, goal: Goal, monitor: Monitor) -> Detector | None:
    """Where only errors cost, the point of the ROC with equal risks, or the nearest with few enough alarms.

    None for other goals, and if that point misses too often.
    """
    (quiet, miss_cost), (alarm_cost, detection) = goal.loss.tolist()
    if goal.prior is not None or quiet or detection or min(miss_cost, alarm_cost) <= 0:
        return None
    most = [1.0, 1.0]  # false alarms, and misses
    for limit in goal.limits:
        j, loss = limit.hypothesis, limit.loss.tolist()
        if loss[j] or loss[1 - j] <= 0:
            return None
        most[j] = min(most[j], limit.bound / loss[1 - j])
    T, D, error, _ = threshold_test(P, miss_cost / alarm_cost, 0.0)
    if D.item(1, 0) > most[0]:
        T, D, error, _ = threshold_test(P, 0.0, most[0])
    if (miss := D.item(0, 1)) > most[1]:
        return None
    risk = max(alarm_cost * D.item(1, 0), miss_cost * miss)
    return new_detector(T=T, D=D, worst_error=error, objective=risk, report=monitor.report())


@cache
def _solver(name: str) -> Callable[..., Detector]:
    """One of `scenarios`, which is loaded on first need: binary tests of one model do without it."""
    return cast("Callable[..., Detector]", getattr(import_module("convexdet.detection.scenarios"), name))
