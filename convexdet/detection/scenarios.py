"""Designs for one model or a list of them, on the compiled core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from convexdet._core.detectors.design import Design
from convexdet._errors import InfeasibleError, Status, not_converged
from convexdet._inputs import FloatArray
from convexdet.detection.detector import Detector, new_detector, worst_entries
from convexdet.detection.goals import Goal, Limit, limits_conflict
from convexdet.detection.statement import (
    Statement,
    as_sources,
    least_total_error,
    state_objective,
    with_limits,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from convexdet._core.base.monitor import Monitor

    # The fields that a design adds to its detector, from each scenario's D and the rows' multipliers.
    Describe: TypeAlias = Callable[[FloatArray, FloatArray], dict[str, Any]]

# A price this far under the largest may be rounding, and then does not keep its error down.
_FELT_PRICE = 1e-9
# Past this many limits a conflict is narrowed by keyword only, since each trial is a whole design.
_MOST_LABELS = 24


def design(scenarios: FloatArray, goal: Goal, monitor: Monitor) -> Detector:
    """The best detector for the worst of the scenarios, which are stacked along the first axis."""
    Q = as_sources(scenarios)
    objective = state_objective(Q, goal)

    def describe(scenario_D: FloatArray, multipliers: FloatArray) -> dict[str, Any]:
        fields = {"objective": goal.objective(scenario_D)}
        return fields | _least_favorable(scenarios, multipliers) if goal.is_minimax else fields

    if not goal.limits:
        return finish(objective, *_solve(objective, monitor), monitor, describe)
    statement = with_limits(objective, goal.limits)
    status, solved = _solve(statement, monitor)
    if status == Status.INFEASIBLE:
        raise _conflict(objective, goal.limits, solved, monitor)
    return finish(statement, status, solved, monitor, describe)


def solve_statement(statement: Statement, monitor: Monitor, describe: Describe) -> Detector:
    return finish(statement, *_solve(statement, monitor), monitor, describe)


def finish(statement: Statement, status: int, solved: Any, monitor: Monitor, describe: Describe) -> Detector:
    """Of the optimal detectors, one that no other dominates."""
    multipliers, scenario_D = solved.multipliers, _scenario_D(solved)
    if status == Status.OPTIMAL and not _prices_every_error(statement, multipliers):
        face = solved.optimal_face(worst_entries(scenario_D).sum() - scenario_D.min(axis=0).trace())
        if face is not None:
            figures = monitor.gap, monitor.primal_residual, monitor.dual_residual
            second_status, second = _solve(least_total_error(statement, *face, solved.level_units), monitor)
            monitor.gap, monitor.primal_residual, monitor.dual_residual = figures
            status = second_status
            if second_status == Status.OPTIMAL:
                solved, scenario_D = second, _scenario_D(second)
    detector = new_detector(
        T=solved.rule,
        D=worst_entries(scenario_D),
        _scenario_D=scenario_D,
        **describe(scenario_D, multipliers),
        report=monitor.report(),
    )
    if status != Status.OPTIMAL:
        raise not_converged(monitor.stop_reason, detector)
    return detector


def _solve(statement: Statement, monitor: Monitor) -> tuple[int, Design | None]:
    if statement.barred is not None and statement.barred.all(axis=0).any():
        return Status.INFEASIBLE, None
    solved = Design(statement)
    return solved.solve(monitor), solved


def _scenario_D(solved: Design) -> FloatArray:
    D = solved.D
    return D.reshape(len(D), -1, len(D)).transpose(1, 0, 2)


def _prices_every_error(statement: Statement, multipliers: FloatArray) -> bool:
    """Whether the one model's errors all cost something: then no optimal detector is dominated."""
    m = statement.loss.shape[1]
    if len(statement.Q) > m:
        return False
    prices = np.zeros((m, m))
    np.add.at(prices, statement.source, multipliers[statement.row, None] * statement.loss)
    felt = prices - prices.diagonal()[:, None] > _FELT_PRICE * np.abs(prices).max()
    return np.count_nonzero(felt) == m * (m - 1)


def _least_favorable(scenarios: FloatArray, multipliers: FloatArray) -> dict[str, FloatArray]:
    """The prior, and for each hypothesis the mixture of scenarios, that the multipliers weigh."""
    weights = multipliers.reshape(len(scenarios), -1)
    totals = weights.sum(axis=0)
    prior = totals / totals.sum()
    if len(scenarios) == 1:
        return {"least_favorable_prior": prior, "least_favorable_P": scenarios[0].copy()}
    weights = np.where(totals > 0, weights, 1.0)
    mixture = np.einsum("sj,skj->kj", weights / weights.sum(axis=0), scenarios)
    return {"least_favorable_prior": prior, "least_favorable_P": mixture}


def _conflict(
    objective: Statement, limits: Sequence[Limit], solved: Any, monitor: Monitor
) -> InfeasibleError:
    """Drop each keyword, then each limit, without which the others still conflict."""
    weights = _weights(objective, limits, solved)
    for field in ("keyword", "label"):
        names = dict.fromkeys(getattr(limit, field) for limit in limits)
        for name in names if len(names) <= _MOST_LABELS else ():
            others = [limit for limit in limits if getattr(limit, field) != name]
            if not 0 < len(others) < len(limits):
                continue
            status, solved = _solve(with_limits(objective, others), monitor)
            if status == Status.INFEASIBLE:
                limits, weights = others, _weights(objective, others, solved)
    used = weights.any(axis=1)
    return limits_conflict(
        [limit for limit, is_used in zip(limits, used, strict=True) if is_used], weights[used]
    )


def _weights(objective: Statement, limits: Sequence[Limit], solved: Design | None) -> FloatArray:
    """The certificate's multiplier for each limit and scenario. Those that forbid have an infinite one."""
    weights = np.zeros((len(limits), len(objective.Q) // objective.loss.shape[1]))
    forbids = np.array([limit.forbids for limit in limits])
    if solved is not None:
        multipliers = solved.multipliers[len(objective.bound) :]
        weights[~forbids] = multipliers.reshape(-1, weights.shape[1]) / multipliers.max()
    weights[forbids] = np.inf
    return weights
