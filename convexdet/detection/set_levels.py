"""Groups for the minimax detector over bands that overlap, of outcomes whose limits lie in the same order.

An outcome's *level* is its largest mass, which each hypothesis that is decided there has. Where bands
overlap, whole regions are tied: a hypothesis that gains nothing from either limit follows the others' level.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet.detection.set_game import TIE
from convexdet.detection.set_groups import Grouping
from convexdet.distributions._knowledge import Band
from convexdet.distributions._region import Region

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._inputs import FloatArray
    from convexdet.detection.set_game import Saddle
    from convexdet.distributions._model import Model
    from convexdet.distributions._support import IndexArray

_PIECES = 4  # of a group that is split evenly
_OPEN = 2.0  # an upper limit that cannot bind, and is finite
_FLAT = 1e-10  # a smaller gain is zero: the multipliers of a light outcome's rows are no more accurate
_NEGLIGIBLE = 1e-11  # of the worst error: what all outcomes together may add to it unnoticed


class Levels(Grouping):
    def __init__(self, regions: list[Region]) -> None:
        self.lower = np.array([region.model.lower for region in regions])
        self.upper = np.minimum([region.model.upper for region in regions], _OPEN)
        room = self.upper - self.lower
        guess = self.lower + room * _shares(1 - self.lower.sum(axis=1), room.sum(axis=1))[:, None]
        self.labels = np.zeros(guess.shape[1], np.intp)
        self._split(np.ones(1, bool), *_margins(guess == guess.max(axis=0), guess, guess))

    def models(self) -> list[Model]:
        bands = zip(map(self._sums, self.lower), map(self._sums, self.upper), strict=True)
        points = np.zeros(self.labels.max() + 1)
        return [
            Region(points, (Band("", lower, np.where(upper < _OPEN, upper, np.inf)),)).model
            for lower, upper in bands
        ]

    def spread(self, saddle: Saddle) -> FloatArray | None:
        is_taken, (floor, ceiling) = (saddle.T > 0)[:, self.labels], self._limits(saddle)
        low, high = floor.max(axis=0), np.where(is_taken, ceiling, np.inf).min(axis=0)
        width = np.maximum(high - low, 0.0)
        shares, is_doubtful = _tied_shares(saddle, self._sums(low), self._sums(width))
        level = low + shares[self.labels] * width

        masses = np.where(is_taken, np.minimum(level, ceiling), floor)
        room = np.maximum(np.minimum(level, ceiling) - masses, 0.0)
        missing, total = saddle.weights - masses.sum(axis=1), room.sum(axis=1)
        masses += room * _shares(missing, total)[:, None]

        keys, margins = _margins(is_taken, floor, ceiling)
        is_felt = self.upper.max(axis=0) > _NEGLIGIBLE * saddle.value / len(low)
        is_doubtful |= self._sums(is_felt & (margins <= 1 + TIE)) > 0
        is_doubtful &= np.bincount(self.labels) > 1
        if not is_doubtful.any():
            is_full = (missing > (1 - TIE) * total) & (missing > _NEGLIGIBLE * saddle.value)
            if not is_full.any():
                return masses
            is_doubtful = self._sums(room[is_full].any(axis=0)) > 0
        self._split(is_doubtful, keys * len(floor) + floor.argmax(axis=0), margins)
        return None

    def _sums(self, values: FloatArray | NDArray[np.bool_]) -> FloatArray:
        return np.bincount(self.labels, values)

    def _limits(self, saddle: Saddle) -> tuple[FloatArray, FloatArray]:
        """Between which each mass is as bad as can be for the saddle's detector."""
        sums = [risk.cone.rows[0] for risk in self.game.risks]
        gain = (1 - saddle.T + self.game.solution.row_duals[sums, None])[:, self.labels]
        lower, upper = saddle.weights[:, None] * self.lower, saddle.weights[:, None] * self.upper
        return np.where(gain > _FLAT, upper, lower), np.where(gain < -_FLAT, lower, upper)

    def _split(self, is_doubtful: NDArray[np.bool_], keys: IndexArray, margins: FloatArray) -> None:
        """Part these groups by key and by whether the margin is above 1; evenly too, if that does little."""
        chosen = np.flatnonzero(is_doubtful[self.labels])
        chosen = chosen[np.lexsort([margins[chosen], keys[chosen], self.labels[chosen]])]
        labels = self.labels[chosen]
        is_new = np.diff([margins[chosen] > 1, keys[chosen], labels], prepend=-1).any(axis=0)
        plain = np.flatnonzero(np.isin(np.bincount(labels, is_new), (1, 2)))
        first, end = labels.searchsorted(plain), labels.searchsorted(plain, "right")
        is_new[first + (end - first) * np.arange(_PIECES)[:, None] // _PIECES] = True
        self.labels = self.labels.copy()
        self.labels[chosen] = len(is_doubtful) + is_new.cumsum()
        self.labels = (np.bincount(self.labels) > 0).cumsum()[self.labels] - 1


def _tied_shares(saddle: Saddle, low: FloatArray, width: FloatArray) -> tuple[FloatArray, NDArray[np.bool_]]:
    """How far up its range each group's level lies, and where that is at an end, or past it.

    Groups that take the same decisions can trade mass, so they get one share.
    """
    kinds = np.unique(saddle.T > 0, axis=1, return_inverse=True)[1].ravel()
    above = saddle.masses.max(axis=1) - low
    shares = _shares(np.bincount(kinds, above), np.bincount(kinds, width))[kinds]
    is_felt = width > _NEGLIGIBLE * saddle.value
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
    return np.asarray(amounts.clip(0.0, rooms) / np.where(rooms > 0, rooms, 1.0))
