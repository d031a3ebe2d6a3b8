"""Groups of outcomes whose limits lie in the same order, for errors over bands and total-variation balls.

An outcome's *level* is its largest mass, which each hypothesis that is decided there has. Where sets
overlap, whole regions are tied: a hypothesis that gains nothing from either limit follows the others' level.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from convexdet.detection.set_game import TIE
from convexdet.detection.set_groups import Grouping
from convexdet.distributions._knowledge import Band, Knowledge, TotalVariation
from convexdet.distributions._region import Region

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._inputs import FloatArray
    from convexdet.detection.set_game import Saddle
    from convexdet.distributions._model import Model
    from convexdet.distributions._support import IndexArray

_PIECES = 4  # of a group that is split evenly
_OPEN = 2.0  # an upper limit that cannot bind, and is finite
_FLAT = 1e-10  # chances this close are equal: the multipliers of a light outcome's rows are no more accurate
_ROUNDING = 1e-15  # of a sum of masses
_NEGLIGIBLE = 1e-11  # of the weighted error: what all outcomes together may add to it unnoticed


class Levels(Grouping):
    """A worst member's mass lies between a floor and a ceiling, which meet unless the mass is free."""

    def __init__(self, regions: list[Region]) -> None:
        self.regions = regions
        self.sets = [_Band(region) if region.box else _Ball(region) for region in regions]
        guess = np.array([each.centre for each in self.sets])
        self.labels = np.zeros(guess.shape[1], np.intp)
        self._split(np.ones(1, bool), *_margins(guess == guess.max(axis=0), guess, guess))

    @staticmethod
    def suits(region: Region) -> bool:
        return isinstance(region.only, TotalVariation) or region.box is not None

    def models(self) -> list[Model]:
        points = np.zeros(self.labels.max() + 1)
        return [Region(points, (each.on_groups(self.labels),)).model for each in self.sets]

    def spread(self, saddle: Saddle) -> FloatArray | None:
        error = saddle.weights.sum() - saddle.masses.max(axis=1).sum()
        unfelt = _NEGLIGIBLE * error
        is_taken, (floor, ceiling) = (saddle.T > 0)[:, self.labels], self._limits(saddle)
        low, high = floor.max(axis=0), np.where(is_taken, ceiling, np.inf).min(axis=0)
        width = np.maximum(high - low, 0.0)
        shares, is_doubtful = _tied_shares(saddle, _sums(self.labels, low), _sums(self.labels, width), unfelt)
        level = low + shares[self.labels] * width

        masses = np.where(is_taken, np.minimum(level, ceiling), floor)
        room = np.maximum(np.minimum(level, ceiling) - masses, 0.0)
        missing, total = saddle.weights - masses.sum(axis=1), room.sum(axis=1)
        masses += room * _shares(missing, total)[:, None]

        keys, margins = _margins(is_taken, floor, ceiling)
        is_felt = np.max([each.upper for each in self.sets], axis=0) > unfelt / len(low)
        is_doubtful |= _sums(self.labels, is_felt & (margins <= 1 + TIE)) > 0
        is_doubtful &= np.bincount(self.labels) > 1
        if not is_doubtful.any():
            is_full = (missing > (1 - TIE) * total) & (missing > unfelt)
            if not is_full.any():
                return masses if self._is_proof(masses, saddle.weights, error) else None
            is_doubtful = _sums(self.labels, room[is_full].any(axis=0)) > 0
        self._split(is_doubtful, keys * len(floor) + floor.argmax(axis=0), margins)
        return None

    def _is_proof(self, masses: FloatArray, weights: FloatArray, error: float) -> bool:
        """Whether these are members, against which no detector has a smaller weighted error."""
        for region, mass, weight in zip(self.regions, masses, weights, strict=True):
            if weight and not (abs(mass.sum() / weight - 1) <= TIE and region.contains(mass / weight, TIE)):
                return False
        return bool(np.sort(masses, axis=0)[:-1].sum() >= (1 - TIE) * error - _ROUNDING * weights.sum())

    def _limits(self, saddle: Saddle) -> tuple[FloatArray, FloatArray]:
        """Between which each mass is as bad as can be for the saddle's detector."""
        limits = np.empty((2, len(self.sets), len(self.labels)))
        for j, (each, weight) in enumerate(zip(self.sets, saddle.weights, strict=True)):
            limits[:, j] = each.worst_masses(1 - saddle.T[j, self.labels])
            limits[:, j] *= weight
        return limits[0], limits[1]

    def _split(self, is_doubtful: NDArray[np.bool_], keys: IndexArray, margins: FloatArray) -> None:
        """Part these groups by key and by whether the margin is above 1; evenly too, if that does little."""
        chosen = np.flatnonzero(is_doubtful[self.labels])
        chosen = chosen[np.lexsort([margins[chosen], keys[chosen], self.labels[chosen]])]
        labels = self.labels[chosen]
        is_new = np.asarray(np.diff([margins[chosen] > 1, keys[chosen], labels], prepend=-1).any(axis=0))
        plain = np.flatnonzero(np.isin(np.bincount(labels, is_new), (1, 2)))
        first, end = labels.searchsorted(plain), labels.searchsorted(plain, "right")
        is_new[first + (end - first) * np.arange(_PIECES)[:, None] // _PIECES] = True
        self.labels = self.labels.copy()
        self.labels[chosen] = len(is_doubtful) + is_new.cumsum()
        self.labels = (np.bincount(self.labels) > 0).cumsum()[self.labels] - 1


class _Band:
    """Limits on each probability. ``centre`` is a member."""

    def __init__(self, region: Region) -> None:
        self.lower, self.upper = region.model.lower, np.minimum(region.model.upper, _OPEN)
        self.room, self.spare = self.upper - self.lower, 1 - self.lower.sum()
        self.centre = self.lower + self.room * _shares(self.spare, self.room.sum())

    def on_groups(self, labels: IndexArray) -> Knowledge:
        upper = _sums(labels, self.upper)
        return Band("", _sums(labels, self.lower), np.where(upper < _OPEN, upper, np.inf))

    def worst_masses(self, error: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The least and the most that a worst member has at each outcome. It fills the likeliest errors."""
        last = -_last_level(-error, self.room, self.spare)
        floor = np.where(error > last + _FLAT, self.upper, self.lower)
        return floor, np.where(error < last - _FLAT, self.lower, self.upper)


class _Ball:
    """A total-variation ball, with the methods of `_Band`."""

    def __init__(self, region: Region) -> None:
        ball = cast("TotalVariation", region.only)
        self.centre, self.radius, self.upper = ball.nominal, ball.radius, np.full(len(ball.nominal), _OPEN)

    def on_groups(self, labels: IndexArray) -> Knowledge:
        return TotalVariation("", _sums(labels, self.centre), self.radius)

    def worst_masses(self, error: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Mass moves from the least likely errors to the likeliest."""
        last = _last_level(error, self.centre, self.radius)
        kept = self.centre * (error >= last - _FLAT)
        return self.centre * (error > last + _FLAT), np.where(error < error.max() - _FLAT, kept, self.upper)


def _last_level(values: FloatArray, rooms: FloatArray, amount: float) -> float:
    """The value at which the rooms, taken from the least value up, come to the amount."""
    levels, which = np.unique(values, return_inverse=True)
    return float(levels[_sums(which, rooms).cumsum()[:-1].searchsorted(amount)])


def _tied_shares(
    saddle: Saddle, low: FloatArray, width: FloatArray, unfelt: float
) -> tuple[FloatArray, NDArray[np.bool_]]:
    """How far up its range each group's level lies, and where that is at an end, or past it.

    Groups that take the same decisions can trade mass, so they get one share.
    """
    kinds = np.unique(saddle.T > 0, axis=1, return_inverse=True)[1].ravel()
    above = saddle.masses.max(axis=1) - low
    shares = _shares(_sums(kinds, above), _sums(kinds, width))[kinds]
    is_felt = width > unfelt
    is_at_end = is_felt & (
        (shares <= TIE) & (above <= TIE * width) | (shares >= 1 - TIE) & (above >= (1 - TIE) * width)
    )
    return shares, is_at_end


def _margins(
    is_taken: NDArray[np.bool_], floor: FloatArray, ceiling: FloatArray
) -> tuple[IndexArray, FloatArray]:
    """For each outcome, the least ratio of a taken decision's ceiling to another's floor, and that pair."""
    m, n = floor.shape
    keys, margins = np.zeros(n, np.intp), np.full(n, np.inf)
    for j in range(m):
        k = np.flatnonzero(is_taken[j])
        others = floor[:, k]
        others[j] = 0.0
        with np.errstate(all="ignore"):
            ratios = np.nan_to_num(ceiling[j, k] / others.max(axis=0), nan=1.0)
        is_less = ratios < margins[k]
        keys[k[is_less]], margins[k[is_less]] = j * m + others.argmax(axis=0)[is_less], ratios[is_less]
    return keys, margins


def _shares(amounts: FloatArray, rooms: FloatArray) -> FloatArray:
    return np.asarray(np.clip(amounts, 0.0, rooms) / np.where(rooms > 0, rooms, 1.0))


def _sums(labels: IndexArray, values: FloatArray | NDArray[np.bool_]) -> FloatArray:
    return np.asarray(np.bincount(labels, values), np.float64)
