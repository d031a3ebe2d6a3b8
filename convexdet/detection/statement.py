"""A design for a list of models, stated as the rows of the compiled core's linear program."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._inputs import FloatArray
from convexdet.detection.goals import Goal, Limit, minimax_goal
from convexdet.detection.inputs import error_loss

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

_MOST_SIGN_PATTERNS = 32  # more rows than this for a scenario cost more than a level for each hypothesis


class Statement(NamedTuple):
    """Minimize ``cost @ u`` subject to ``risk(T) + coupling @ u <= bound``, over T and the levels u.

    Part p adds ``loss[p] @ T @ Q[source[p]]`` to the risk of ``row[p]``. Q has the distribution of hypothesis
    j in scenario s as its row ``s * m + j``. No level can be negative.
    """

    Q: FloatArray
    barred: NDArray[np.bool_] | None  # the entries of T that must be zero
    row: NDArray[np.intp]
    source: NDArray[np.intp]
    loss: FloatArray
    bound: FloatArray
    start: (
        FloatArray  # multipliers that cancel the cost: positive on the objective's rows, zero on the others
    )
    is_equality: NDArray[np.bool_]
    coupling: FloatArray
    cost: FloatArray
    known_unit: FloatArray  # the size of each level, or zero where that is the objective's

    def only_rows(self, rows: list[int]) -> Statement:
        """The statement with these rows, in this order, and only the sources that they use."""
        place = np.full(len(self.bound), -1)
        place[rows] = np.arange(len(rows))
        parts = np.flatnonzero(place[self.row] >= 0)
        used, source = np.unique(np.append(self.source[parts], 0), return_inverse=True)  # Q is never empty
        start = self.start[rows]
        return self._replace(
            Q=self.Q[used],
            row=place[self.row[parts]],
            source=source[:-1],
            loss=self.loss[parts],
            bound=self.bound[rows],
            start=start * self.start.sum() / (start.sum() or 1),
            is_equality=self.is_equality[rows],
            coupling=self.coupling[rows],
        )


def as_sources(scenarios: FloatArray) -> FloatArray:
    """Q, from scenarios by outcomes by hypotheses."""
    return scenarios.transpose(0, 2, 1).copy().reshape(-1, scenarios.shape[1])


def largest_error(Q: FloatArray, m: int) -> Statement:
    """The minimax goal."""
    return Statement(Q, *_largest_error_rows(len(Q), m))


@lru_cache(maxsize=8)
def _largest_error_rows(sources: int, m: int) -> tuple[Any, ...]:
    return state_objective(np.empty((sources, 0)), minimax_goal(m))[1:]


def state_objective(Q: FloatArray, goal: Goal) -> Statement:
    """The goal without its limits."""
    m = len(goal.losses[0])
    count, sources = len(Q) // m, np.arange(len(Q))
    if len(goal.losses) > 1:
        deviation = goal.losses[0].T
        return (
            _largest_bias(Q, deviation)
            if goal.prior is None
            else _mean_bias(Q, goal.prior[:, None] * deviation)
        )
    # What every decision pays under a hypothesis would swamp the small differences.
    least = goal.losses[0].min(axis=0)
    extra = (goal.losses[0] - least).T
    if goal.prior is None:
        bound = least[least.argmax()] - least
        return largest_row(Q, sources, sources, _repeated(extra, count), _repeated(bound, count))
    return largest_row(
        Q, sources // m, sources, _repeated(goal.prior[:, None] * extra, count), np.zeros(count)
    )


def largest_row(Q: FloatArray, row: Any, source: Any, loss: FloatArray, bound: FloatArray) -> Statement:
    """Minimize the largest of the rows' risks, each less its bound."""
    return Statement(Q, None, row, source, loss, bound, *_under_one_level(len(bound)))


@lru_cache(maxsize=8)
def _under_one_level(rows: int) -> tuple[Any, ...]:
    """A statement's fields from ``start`` on."""
    return np.full(rows, 1 / rows), np.zeros(rows, bool), np.full((rows, 1), -1.0), np.ones(1), np.zeros(1)


def with_limits(statement: Statement, limits: Sequence[Limit]) -> Statement:
    """Add a row for each limit and scenario, in that order. A limit of zero bars choices instead."""
    Q, m = statement.Q, statement.loss.shape[1]
    count, barred = len(Q) // m, None
    for limit in limits:
        if limit.forbids:
            hit = (limit.loss > 0)[:, None] & Q[limit.hypothesis :: m].any(axis=0)
            barred = hit if barred is None else barred | hit
    kept = [limit for limit in limits if not limit.forbids]
    if kept:
        source = [first + limit.hypothesis for limit in kept for first in range(0, len(Q), m)]
        each = [limit for limit in kept for _ in range(count)]
        statement = _with_rows(
            statement, source, [limit.loss for limit in each], [limit.bound for limit in each]
        )
    return statement if barred is None else statement._replace(barred=barred)


def least_total_error(
    statement: Statement,
    barred: NDArray[np.bool_],
    tight: NDArray[np.bool_],
    bound: FloatArray,
    level_units: FloatArray,
) -> Statement:
    """Minimize the sum of the worst case's off-diagonal entries, over a solved statement's optimal face."""
    sources, m = len(statement.Q), statement.loss.shape[1]
    face = statement._replace(
        barred=barred,
        bound=bound,
        is_equality=tight,
        start=np.zeros(len(tight)),
        cost=np.zeros(len(level_units)),
        known_unit=level_units,
    )
    if sources == m:
        total = _with_rows(face, np.arange(m), error_loss(m), np.zeros(1), np.zeros(m, np.intp))
        return _with_levels(total, np.zeros(1, np.intp), 1.0)
    decision, source = np.nonzero(np.arange(m)[:, None] != np.arange(sources) % m)
    entries = _with_rows(face, source, np.eye(m)[decision], np.zeros(len(source)))
    return _with_levels(entries, np.unique(decision * m + source % m, return_inverse=True)[1], m / sources)


def _largest_bias(Q: FloatArray, deviation: FloatArray) -> Statement:
    """Two rows for each source, of opposite signs. ``deviation`` has a row for each hypothesis."""
    rows, m = np.arange(2 * len(Q)), len(deviation)
    signed = np.stack([deviation, -deviation], axis=1).reshape(-1, m)
    return largest_row(Q, rows, rows // 2, _repeated(signed, len(Q) // m), np.zeros(len(rows)))


def _mean_bias(Q: FloatArray, deviation: FloatArray) -> Statement:
    """A sum of absolute values is the largest of its signed sums, so each pattern of signs gets a row."""
    m = len(deviation)
    signs = [[sign for sign in (1, -1) if (sign * row).max() > 0] or [1] for row in deviation]
    if math.prod(map(len, signs)) > _MOST_SIGN_PATTERNS:
        return _mean_bias_by_levels(Q, deviation)
    patterns = np.array(list(itertools.product(*signs)))
    loss = _repeated((patterns[:, :, None] * deviation).reshape(-1, m), len(Q) // m)
    row, hypothesis = np.divmod(np.arange(len(loss)), m)
    return largest_row(Q, row, row // len(patterns) * m + hypothesis, loss, np.zeros(len(loss) // m))


def _mean_bias_by_levels(Q: FloatArray, deviation: FloatArray) -> Statement:
    """A level for each source's absolute bias, and a last one above each scenario's sum of those."""
    statement, m = _largest_bias(Q, deviation), len(deviation)
    source, count = statement.source, len(Q) // m
    coupling = np.zeros((len(source) + count, len(Q) + 1))
    coupling[np.arange(len(source)), source] = -1.0
    coupling[len(source) + np.arange(len(Q)) // m, np.arange(len(Q))] = 1.0
    coupling[len(source) :, -1] = -1.0
    return statement._replace(
        bound=np.zeros(len(coupling)),
        start=np.repeat([0.5 / count, 1 / count], [len(source), count]),
        is_equality=np.zeros(len(coupling), bool),
        coupling=coupling,
        cost=np.append(np.zeros(len(Q)), 1.0),
        known_unit=np.zeros(len(Q) + 1),
    )


def _with_rows(statement: Statement, source: Any, loss: Any, bound: Any, row: Any = None) -> Statement:
    """Append rows without levels: one for each part, unless ``row`` numbers them."""
    rows, levels = statement.coupling.shape
    added = len(bound)
    return statement._replace(
        row=np.concatenate([statement.row, np.arange(rows, rows + added) if row is None else rows + row]),
        source=np.concatenate([statement.source, source]),
        loss=np.concatenate([statement.loss, loss]),
        bound=np.concatenate([statement.bound, bound]),
        start=np.concatenate([statement.start, np.zeros(added)]),
        is_equality=np.concatenate([statement.is_equality, np.zeros(added, bool)]),
        coupling=np.concatenate([statement.coupling, np.zeros((added, levels))]),
    )


def _with_levels(statement: Statement, level: Any, start: float) -> Statement:
    """Put the last rows each under its new ``level``, and add those to the objective."""
    first, added = len(statement.bound) - len(level), level.max() + 1
    coupling = np.zeros((len(statement.bound), added))
    coupling[first + np.arange(len(level)), level] = -1.0
    return statement._replace(
        start=np.concatenate([statement.start[:first], np.full(len(level), start)]),
        coupling=np.hstack([statement.coupling, coupling]),
        cost=np.concatenate([statement.cost, np.ones(added)]),
        known_unit=np.concatenate([statement.known_unit, np.zeros(added)]),
    )


def _repeated(array: FloatArray, count: int) -> FloatArray:
    return np.ascontiguousarray(array if count == 1 else np.concatenate([array] * count))
