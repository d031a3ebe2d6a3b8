"""Detectors between bands around a CDF: binary tests without a linear program, and groups for the others.

Plotted against each other, two CDFs form a rising path that must meet a rectangle for each outcome. The
shortest such path is the least favourable pair at every threshold (Huber and Strassen, Ann. Statist. 1,
1973). Its slope is their likelihood ratio, so the test decides alike along each straight stretch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from convexdet._core.detectors.binary import threshold_test
from convexdet._core.entropy.bands import best_gains, taut_path
from convexdet.detection.set_game import TIE, Saddle
from convexdet.detection.set_groups import Grouping
from convexdet.distributions._knowledge import CdfBand
from convexdet.distributions._region import Region

if TYPE_CHECKING:
    from convexdet._inputs import FloatArray
    from convexdet.distributions._model import Model
    from convexdet.distributions._support import IndexArray

_ROUNDING = 1e-14  # of a sum of gains
_NEAR_CUTS = 3  # for each hypothesis: how many cuts that are not the best join them


def between_cdf_bands(regions: list[Region], slope: float, level: float) -> Saddle | None:
    """The test whose worst false alarm is level + slope * its worst miss, if the sets are two such bands."""
    null, alternative = regions[0].only, regions[-1].only
    if not (len(regions) == 2 and isinstance(null, CdfBand) and isinstance(alternative, CdfBand)):
        return None
    n = len(null.order)
    # The start, each rectangle's upper left corner, each one's lower right corner, and the end.
    x = np.concatenate([[0.0], null.lower, null.upper, [1.0]])
    y = np.concatenate([[0.0], alternative.upper, alternative.lower, [1.0]])
    sides, passed = np.repeat([1.0, -1.0], n), np.concatenate([np.arange(n), np.arange(1, n + 1)])
    order = np.argsort(x + y, kind="stable")
    corners = order[taut_path(x[order], y[order], sides[order])]
    x, y, lengths = x[corners], y[corners], np.diff(passed[corners])
    stretches = np.column_stack([np.diff(x), np.diff(y)])
    if min(lengths.min(), stretches.min()) <= 0:  # limits that rounding has made to meet
        return None
    rule, D, _, prior = threshold_test(stretches, slope, level)

    # Each outcome's CDFs are where the path enters its rectangle.
    entry = np.maximum(np.interp(null.lower, x, x + y), np.interp(alternative.lower, y, x + y))
    T, masses = np.empty((2, n)), np.empty((n, 2))
    T[:, null.order] = rule.repeat(lengths, axis=1)
    for j, along in enumerate((x, y)):
        masses[null.order, j] = prior[j] * np.diff(np.interp(entry, x + y, along), prepend=0.0, append=1.0)
    return Saddle(T, prior, masses, float(D[0, 1]))


class Cuts(Grouping):
    """Groups between the places at which a best detector may change its decision.

    A run of outcomes from a to b that decides j detects it with probability at least lower[b] - upper[a]. For
    given weights, dynamic programming finds the runs that gain most in this way, and no detector gains more.
    """

    def __init__(self, regions: list[Region]) -> None:
        bands = [cast("CdfBand", region.only) for region in regions]
        self.order, self.value = bands[0].order, np.inf
        self.lower, self.upper = np.zeros((2, len(bands), len(self.order) + 1))
        self.lower[:, 1:-1], self.upper[:, 1:-1] = [b.lower for b in bands], [b.upper for b in bands]
        self.lower[:, -1] = self.upper[:, -1] = 1.0
        # Of places with the same limits, any will do.
        self.places = np.flatnonzero((np.diff(self.lower) + np.diff(self.upper))[:, :-1].any(axis=0)) + 1
        self._cut_at(*self._rank(np.ones(len(bands)))[1:])

    def models(self) -> list[Model]:
        groups = np.arange(len(self.cuts) + 1)
        return [
            Region(groups.astype(float), (CdfBand("", groups, lower[self.cuts], upper[self.cuts]),)).model
            for lower, upper in zip(self.lower, self.upper, strict=True)
        ]

    def spread(self, saddle: Saddle) -> FloatArray | None:
        """Each weighted CDF is the lowest in its band that never rises faster than the best gain does."""
        stakes = saddle.weights
        gains, best, near = self._rank(stakes)
        if not np.isin(best, self.cuts).all():
            value = -self.game.solution.objective
            has_gained, self.value = value + TIE * abs(value) < self.value, value
            # Idle cuts go, except when that could start a cycle.
            self._cut_at(best, near, self.cuts[np.diff(saddle.T).any(axis=0)] if has_gained else self.cuts)
            return None
        shortfall = np.maximum.accumulate((stakes[:, None] * self.lower - gains)[:, ::-1], axis=1)[:, ::-1]
        sums = np.maximum.accumulate(gains + shortfall, axis=1) / np.where(stakes, stakes, 1.0)[:, None]
        masses = np.empty((len(stakes), len(self.order)))
        masses[:, self.order] = stakes[:, None] * np.diff(sums.clip(self.lower, self.upper))
        return masses

    def _rank(self, stakes: FloatArray) -> tuple[FloatArray, IndexArray, IndexArray]:
        """The best gain up to each place, the cuts that lose none of it, and some that lose ever more."""
        whole = stakes[:, None]
        lower, upper = whole * self.lower, whole * self.upper
        before = best_gains(lower, upper)
        after = best_gains(whole - upper[:, ::-1], whole - lower[:, ::-1])[::-1]
        losses = before[-1] - (before + after)[self.places]
        is_best = losses <= TIE * (stakes.sum() - before[-1]) + _ROUNDING * stakes.sum()
        others = self.places[losses.argsort(kind="stable")[np.count_nonzero(is_best) :]]
        ranks = (len(others) ** np.linspace(0, 1, _NEAR_CUTS * len(stakes), endpoint=False)).astype(np.intp)
        return before, self.places[is_best], others[ranks - 1] if len(others) else others

    def _cut_at(self, *places: IndexArray) -> None:
        self.cuts, self.labels = np.unique(np.concatenate(places)), np.empty(len(self.order), np.intp)
        self.labels[self.order] = self.cuts.searchsorted(np.arange(len(self.order)), "right")
