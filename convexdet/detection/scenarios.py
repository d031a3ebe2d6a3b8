"""Designs for one model or a list of them, on the compiled core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.detectors.goals import least_favorable, state_bias, state_risk, with_limits, worst_risk
from convexdet._core.detectors.merging import merge_outcomes
from convexdet._core.detectors.rows import Answer, solve_design
from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.goals import Goal, Limit, false_alarm_goal, limits_conflict
from convexdet.detection.inputs import error_loss

if TYPE_CHECKING:
    from collections.abc import Sequence

    from convexdet._core.base.monitor import Monitor
    from convexdet._core.detectors.statement import Statement

# A detection probability near 1 fixes its error only this well, so a limit that fails by less was meant to
# hold.
_DETECTION_ROUNDING = 1e-15
# Past this many limits a conflict is narrowed by keyword only, since each trial is a whole design.
_MOST_LABELS = 24
_SUM_ROUNDING = 1e-15  # the share of a limit that is left free, so that a sum in another order meets it too
_RELUCTANCE = 1e3  # a certain alarm is made random only if that misses this many times less
_NULL = error_loss(2)[1]  # (1, 0): the prior under which the risk is the false alarm


def design(scenarios: FloatArray, goal: Goal, monitor: Monitor) -> Detector:
    """The best detector for the worst of the scenarios, which are stacked along the first axis."""
    state = state_bias if goal.is_absolute else state_risk
    objective = state(scenarios, goal.loss, goal.prior)
    answer = _solve_within(objective, goal.limits, monitor) if goal.limits else solve(objective, monitor)
    if goal.is_minimax:
        prior, P = least_favorable(scenarios, answer.multipliers)
        return as_detector(answer, monitor, least_favorable_prior=prior, least_favorable_P=P)
    value = worst_risk(answer.scenario_D, goal.loss, goal.prior, goal.is_absolute)
    return as_detector(answer, monitor, objective=value)


def neyman_pearson(scenarios: FloatArray, false_alarm: float, monitor: Monitor) -> Detector:
    """The best test, less what the solve's tolerance has left above the limit on false alarms."""
    detector = design(scenarios, false_alarm_goal(false_alarm), monitor)
    assert detector._scenario_D is not None
    if worst_risk(detector._scenario_D, error_loss(2), _NULL, False) <= false_alarm or false_alarm == 1:
        return detector
    T, signal, margin = detector.T.copy(), scenarios[:, :, 1].max(axis=0), _SUM_ROUNDING * false_alarm
    while (D := np.einsum("ik,skj->sij", T, scenarios))[:, 1, 0].max() > false_alarm:
        for null in scenarios[:, :, 0]:
            if (excess := (T[1] * null).sum() - false_alarm + margin) > 0:
                _shed_alarms(T, null, signal, excess)
        margin = 2 * margin + np.spacing(false_alarm)
    return new_detector(T=T, _scenario_D=D, objective=float(D[:, 0, 1].max()), report=detector.report)


def _shed_alarms(T: FloatArray, null: FloatArray, signal: FloatArray, excess: float) -> None:
    """Lower the false alarm by ``excess``, on the outcomes with the least likelihood ratio."""
    k = np.flatnonzero(T[1] * null)
    with np.errstate(over="ignore"):
        k = k[np.argsort(signal[k] / null[k] * np.where(T[0, k], 1.0, _RELUCTANCE), kind="stable")]
    held = T[1, k] * null[k]
    shed = T[1, k] * (np.clip(excess - np.append(0.0, held[:-1].cumsum()), 0.0, held) / held)
    T[0, k], T[1, k] = np.minimum(T[0, k] + shed, 1.0), T[1, k] - shed


def solve(statement: Statement, monitor: Monitor) -> Answer:
    """An optimal detector that no other dominates."""
    merger = merge_outcomes(statement)
    if merger is None:
        return _least_total_error(statement, monitor)
    answer = _least_total_error(merger.statement, monitor)
    answer.T, answer.scenario_D = merger.expand(answer.T)
    return answer


def _least_total_error(statement: Statement, monitor: Monitor) -> Answer:
    """Among the optimal detectors. The first answer's multipliers prove it optimal too."""
    first = solve_design(statement, monitor, True)
    if first.face is None:
        return first
    figures = monitor.gap, monitor.primal_residual, monitor.dual_residual
    second = solve_design(first.face, monitor)
    monitor.gap, monitor.primal_residual, monitor.dual_residual = figures
    if second.status == Status.OPTIMAL:
        first.T, first.scenario_D = second.T, second.scenario_D
    elif second.status == Status.LIMIT:
        first.status = Status.LIMIT
    return first  # a face so thin that rounding empties it holds nothing but the first answer


def as_detector(answer: Answer, monitor: Monitor, **fields: Any) -> Detector:
    """The answer with these further fields, or the error for one that is not optimal."""
    detector = new_detector(T=answer.T, _scenario_D=answer.scenario_D, report=monitor.report(), **fields)
    if answer.status != Status.OPTIMAL:
        raise not_converged(monitor.stop_reason, detector)
    return detector


def _solve_within(objective: Statement, limits: Sequence[Limit], monitor: Monitor) -> Answer:
    """As `solve`, with limits. Raises if they conflict."""
    statement = with_limits(objective, limits)
    if statement is None:
        raise _conflict(objective, limits, None, monitor)
    answer = solve(statement, monitor)
    if answer.status != Status.INFEASIBLE:
        return answer
    if any(limit.keyword == "min_detection" for limit in limits):
        limits = tuple(map(_eased, limits))
        answer = solve(with_limits(objective, limits) or statement, monitor)
    if answer.status == Status.INFEASIBLE:
        raise _conflict(objective, limits, answer, monitor)
    return answer


def _eased(limit: Limit) -> Limit:
    if limit.keyword != "min_detection" or limit.forbids:
        return limit
    return limit._replace(bound=limit.bound + _DETECTION_ROUNDING)


def _conflict(
    objective: Statement, limits: Sequence[Limit], answer: Answer | None, monitor: Monitor
) -> InfeasibleError:
    """Drop each keyword, then each limit, without which the others still conflict."""
    limits, weights = _certificate(objective, limits, answer)
    for field in ("keyword", "label"):
        names = dict.fromkeys(getattr(limit, field) for limit in limits)
        for name in names if len(names) <= _MOST_LABELS else ():
            others = [limit for limit in limits if getattr(limit, field) != name]
            if 0 < len(others) < len(limits):
                statement = with_limits(objective, others)
                answer = None if statement is None else solve_design(statement, monitor)
                if answer is None or answer.status == Status.INFEASIBLE:
                    limits, weights = _certificate(objective, others, answer)
    return limits_conflict(limits, weights)


def _certificate(
    objective: Statement, limits: Sequence[Limit], answer: Answer | None
) -> tuple[list[Limit], FloatArray]:
    """The limits that a proof uses, and its multiplier for each of them in each scenario.

    There is no answer where the limits of zero alone conflict.
    """
    weights = np.zeros((len(limits), objective.scenarios))
    forbids = np.array([limit.forbids for limit in limits])
    if answer is not None:
        multipliers = answer.multipliers[objective.rows :]
        weights[~forbids] = multipliers.reshape(-1, objective.scenarios) / (multipliers.max(initial=0) or 1)
    weights[forbids] = np.inf
    used = np.flatnonzero(weights.any(axis=1))
    return [limits[k] for k in used.tolist()], weights[used]
