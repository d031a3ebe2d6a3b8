"""A short cut for bands, contamination and total variation, which nearly always are as hard as one model.

Over such a set, the probability of an error region e is at most ``slope @ e + gain``. The best detector
for those linear risks is found as for a single P. If members of the sets can be built against which it is
a Bayes detector with just those risks, it is the best for the sets too. Otherwise there is no answer here.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._core.detectors.binary import threshold_test
from convexdet._core.detectors.goals import state_risk
from convexdet._core.detectors.rows import solve_design
from convexdet._errors import Status
from convexdet._inputs import FloatArray
from convexdet.detection.inputs import error_loss
from convexdet.detection.set_game import Saddle
from convexdet.distributions._knowledge import TotalVariation

if TYPE_CHECKING:
    from collections.abc import Callable

    from convexdet._core.base.monitor import Monitor
    from convexdet.distributions._region import Region

_SUM_ROUNDING = 1e-13  # of a sum of probabilities
_MOST_TRIES = 3  # of the choice between a band's two slopes


class _Slope(NamedTuple):
    """A worst member is ``slope``, less ``loss`` on its right decisions, plus ``gain`` on its wrong ones."""

    slope: FloatArray
    loss: float
    gain: float
    lower: FloatArray | float  # how far an entry can fall, and rise
    upper: FloatArray | float


class _Rule(NamedTuple):
    T: FloatArray
    prior: FloatArray


def minimax_by_slopes(regions: list[Region], monitor: Monitor) -> Saddle | None:
    return _search(regions, lambda chosen: _minimax(chosen, monitor))


def alarm_by_slopes(regions: list[Region], false_alarm: float) -> Saddle | None:
    def test(chosen: list[_Slope]) -> _Rule | None:
        return _threshold(chosen, 0.0, false_alarm - chosen[0].gain) if false_alarm > chosen[0].gain else None

    return _search(regions, test)


def _search(regions: list[Region], solve: Callable[[list[_Slope]], _Rule | None]) -> Saddle | None:
    """Solve with each set's first slope, then with the one that bounds the last detector's error best."""
    options = [_slopes(region) for region in regions]
    if not all(options):
        return None
    chosen = [slopes[0] for slopes in options]
    for _ in range(_MOST_TRIES):
        if (rule := solve(chosen)) is None or not (rule.prior > 0).all():
            return None
        best = [
            min(slopes, key=lambda line: (line.slope * wrong).sum() + line.gain)
            for slopes, wrong in zip(options, 1 - rule.T, strict=True)
        ]
        if all(new is old for new, old in zip(best, chosen, strict=True)):
            return _prove(rule, chosen)
        chosen = best
    return None


def _slopes(region: Region) -> list[_Slope]:
    if isinstance(ball := region.only, TotalVariation):
        return [_Slope(ball.nominal, ball.radius, ball.radius, 0.0, 1.0)]
    if region.box is None:
        return []
    lower, upper = region.box
    from_below = _Slope(lower, 0.0, max(1 - lower.sum(), 0.0), lower, upper)
    from_above = _Slope(upper, max(upper.sum() - 1, 0.0), 0.0, lower, upper)
    return [from_above, from_below] if upper.max() < 1 else [from_below]


def _minimax(chosen: list[_Slope], monitor: Monitor) -> _Rule | None:
    gains = np.array([line.gain for line in chosen])
    if len(chosen) == 2:
        return _threshold(chosen, 1.0, gains[1] - gains[0])
    P = np.column_stack([line.slope for line in chosen])
    answer = solve_design(state_risk(P[None], error_loss(len(chosen)) + gains, None), monitor)
    return _Rule(answer.T, answer.multipliers) if answer.status == Status.OPTIMAL else None


def _threshold(chosen: list[_Slope], slope: float, level: float) -> _Rule | None:
    """The test with false alarm = level + slope * miss, before the gains, if there is one."""
    P = np.column_stack([line.slope for line in chosen])
    if not (P[:, 1].any() and -slope * P[:, 1].sum() < level):
        return None
    T, D, _, prior = threshold_test(P, slope, level)
    false_alarm, miss = D[1, 0], D[0, 1]
    is_met = abs(level + slope * miss - false_alarm) <= _SUM_ROUNDING * (abs(level) + slope * miss)
    return _Rule(T, prior) if is_met else None


def _prove(rule: _Rule, chosen: list[_Slope]) -> Saddle | None:
    """Spread each loss and gain over all the room that leaves the Bayes decisions as they are."""
    T, prior = rule
    masses = np.array([weight * line.slope for weight, line in zip(prior, chosen, strict=True)])
    runner_up = np.where(T > 0, 0.0, masses).max(axis=0)
    for j, line in enumerate(chosen):
        room = (T[j] == 1) * (masses[j] - np.maximum(runner_up, prior[j] * line.lower))
        if not _spread(masses[j], -prior[j] * line.loss, room):
            return None
    leader = masses.max(axis=0)
    for j, line in enumerate(chosen):
        room = (T[j] == 0) * (np.minimum(leader, prior[j] * line.upper) - masses[j])
        if not _spread(masses[j], prior[j] * line.gain, room):
            return None
    return Saddle(T, prior, masses.T)


def _spread(masses: FloatArray, amount: float, room: FloatArray) -> bool:
    """Add ``amount`` in proportion to the room, and say whether it fitted."""
    room = np.maximum(room, 0.0)
    total = room.sum()
    if total > 0:
        masses += amount / total * room
    return bool(abs(amount) <= total * (1 + _SUM_ROUNDING))
