"""Designs for one model or a list of them, on the compiled core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from convexdet._core.detectors.design import Design
from convexdet._core.detectors.rows import solve_design
from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.goals import Goal, Limit, false_alarm_goal, limits_conflict
from convexdet.detection.statement import (
    Statement,
    as_sources,
    largest_error,
    least_total_error,
    state_objective,
    with_limits,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from convexdet._core.base.monitor import Monitor

    # The fields that a design adds to its detector, from each scenario's D and the rows' multipliers.
    Describe: TypeAlias = Callable[[FloatArray, FloatArray], dict[str, Any]]

# A detection probability near 1 fixes its error only this well, so a limit that fails by less was meant to
# hold.
_DETECTION_ROUNDING = 1e-15
# Past this many limits a conflict is narrowed by keyword only, since each trial is a whole design.
_MOST_LABELS = 24
_SUM_ROUNDING = 1e-15  # the share of a limit that is left free, so that a sum in another order meets it too
_RELUCTANCE = 1e3  # a certain alarm is made random only if that misses this many times less


class _Answer(NamedTuple):
    """What outlives a solve: its workspace is freed before the next one starts."""

    status: int
    T: FloatArray
    scenario_D: FloatArray
    multipliers: FloatArray
    face: Any  # the arguments of `least_total_error`, if another optimal detector may dominate T


def design(scenarios: FloatArray, goal: Goal, monitor: Monitor) -> Detector:
    """The best detector for the worst of the scenarios, which are stacked along the first axis."""
    Q = as_sources(scenarios)
    if goal.is_minimax:
        statement = largest_error(Q, scenarios.shape[2])
        return solve_statement(statement, monitor, lambda D, weights: _least_favorable(Q, len(D), weights))
    objective, limits = state_objective(Q, goal), goal.limits
    statement = with_limits(objective, limits)
    answer = _solve_within_limits(statement, monitor, find_face=True)
    if answer.status == Status.INFEASIBLE and any(limit.keyword == "min_detection" for limit in limits):
        limits = tuple(map(_eased, limits))
        statement = with_limits(objective, limits)
        answer = _solve_within_limits(statement, monitor, find_face=True)
    if answer.status == Status.INFEASIBLE:
        raise _conflict(objective, limits, answer, monitor)
    return _finish(statement, answer, monitor, lambda D, _: {"objective": goal.objective(D)})


def neyman_pearson(scenarios: FloatArray, false_alarm: float, monitor: Monitor) -> Detector:
    """The best test, less what the solve's tolerance has left above the limit on false alarms."""
    goal = false_alarm_goal(false_alarm)
    detector = design(scenarios, goal, monitor)
    if detector.D[1, 0] <= false_alarm or false_alarm == 1:
        return detector
    T, signal, margin = detector.T.copy(), scenarios[:, :, 1].max(axis=0), _SUM_ROUNDING * false_alarm
    while (D := np.einsum("ik,skj->sij", T, scenarios))[:, 1, 0].max() > false_alarm:
        for null in scenarios[:, :, 0]:
            if (excess := (T[1] * null).sum() - false_alarm + margin) > 0:
                _shed_alarms(T, null, signal, excess)
        margin = 2 * margin + np.spacing(false_alarm)
    return new_detector(T=T, _scenario_D=D, objective=goal.objective(D), report=detector.report)


def _shed_alarms(T: FloatArray, null: FloatArray, signal: FloatArray, excess: float) -> None:
    """Lower the false alarm by ``excess``, on the outcomes with the least likelihood ratio."""
    k = np.flatnonzero(T[1] * null)
    with np.errstate(over="ignore"):
        k = k[np.argsort(signal[k] / null[k] * np.where(T[0, k], 1.0, _RELUCTANCE), kind="stable")]
    held = T[1, k] * null[k]
    shed = T[1, k] * (np.clip(excess - np.append(0.0, held[:-1].cumsum()), 0.0, held) / held)
    T[0, k], T[1, k] = np.minimum(T[0, k] + shed, 1.0), T[1, k] - shed


def solve_statement(statement: Statement, monitor: Monitor, describe: Describe) -> Detector:
    """The detector for a statement without limits."""
    return _finish(statement, _solve(statement, monitor, find_face=True), monitor, describe)


def _solve(statement: Statement, monitor: Monitor, *, find_face: bool) -> _Answer:
    for lenient in (False, True):
        solver = Design(statement, lenient)
        status = solve_design(solver, monitor)
        if status != Status.NUMERICAL:
            break
    face = solver.optimal_face() if find_face and status == Status.OPTIMAL else None
    return _Answer(status, solver.T, solver.scenario_D, solver.multipliers, face)


def _solve_within_limits(statement: Statement, monitor: Monitor, *, find_face: bool) -> _Answer:
    """As `_solve`, where limits of zero may leave an outcome without any decision."""
    if statement.barred is not None and statement.barred.all(axis=0).any():
        return _Answer(Status.INFEASIBLE, np.empty(0), np.empty(0), np.zeros(len(statement.bound)), None)
    return _solve(statement, monitor, find_face=find_face)


def _finish(statement: Statement, answer: _Answer, monitor: Monitor, describe: Describe) -> Detector:
    if answer.face is not None:
        answer = _undominated(statement, answer, monitor)
    fields = describe(answer.scenario_D, answer.multipliers)
    detector = new_detector(T=answer.T, _scenario_D=answer.scenario_D, report=monitor.report(), **fields)
    if answer.status != Status.OPTIMAL:
        raise not_converged(monitor.stop_reason, detector)
    return detector


def _undominated(statement: Statement, first: _Answer, monitor: Monitor) -> _Answer:
    """The optimal detector of least total error. The first answer's multipliers prove it optimal too."""
    figures = monitor.gap, monitor.primal_residual, monitor.dual_residual
    second = _solve(least_total_error(statement, *first.face), monitor, find_face=False)
    monitor.gap, monitor.primal_residual, monitor.dual_residual = figures
    if second.status == Status.OPTIMAL:
        return second._replace(multipliers=first.multipliers)
    # A face so thin that rounding empties it holds nothing but the first answer.
    return first._replace(status=Status.LIMIT) if second.status == Status.LIMIT else first


def _least_favorable(Q: FloatArray, count: int, multipliers: FloatArray) -> dict[str, FloatArray]:
    """The prior, and for each hypothesis the mixture of scenarios, that the multipliers weigh."""
    if count == 1:
        return {"least_favorable_prior": multipliers / sum(multipliers.tolist()), "least_favorable_P": Q.T}
    weights = multipliers.reshape(count, -1)
    totals = weights.sum(axis=0)
    shares = weights + (totals == 0)
    mixture = np.einsum("sj,sjk->kj", shares / shares.sum(axis=0), Q.reshape(*weights.shape, -1))
    return {"least_favorable_prior": totals / totals.sum(), "least_favorable_P": mixture}


def _eased(limit: Limit) -> Limit:
    if limit.keyword != "min_detection" or limit.forbids:
        return limit
    return limit._replace(bound=limit.bound + _DETECTION_ROUNDING)


def _conflict(
    objective: Statement, limits: Sequence[Limit], answer: _Answer, monitor: Monitor
) -> InfeasibleError:
    """Drop each keyword, then each limit, without which the others still conflict."""
    limits, weights = _certificate(objective, limits, answer)
    for field in ("keyword", "label"):
        names = dict.fromkeys(getattr(limit, field) for limit in limits)
        for name in names if len(names) <= _MOST_LABELS else ():
            others = [limit for limit in limits if getattr(limit, field) != name]
            if 0 < len(others) < len(limits):
                answer = _solve_within_limits(with_limits(objective, others), monitor, find_face=False)
                if answer.status == Status.INFEASIBLE:
                    limits, weights = _certificate(objective, others, answer)
    return limits_conflict(limits, weights)


def _certificate(
    objective: Statement, limits: Sequence[Limit], answer: _Answer
) -> tuple[list[Limit], FloatArray]:
    """The limits that a proof uses, and its multiplier for each of them in each scenario."""
    weights = np.zeros((len(limits), len(objective.Q) // objective.loss.shape[1]))
    forbids = np.array([limit.forbids for limit in limits])
    multipliers = answer.multipliers[len(objective.bound) :]
    weights[~forbids] = multipliers.reshape(-1, weights.shape[1]) / (multipliers.max(initial=0) or 1)
    weights[forbids] = np.inf
    used = np.flatnonzero(weights.any(axis=1))
    return [limits[k] for k in used.tolist()], weights[used]
