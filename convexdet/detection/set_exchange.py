"""The game on a few of many outcomes, for sets that only expectations limit: their worst members are sparse.

The multipliers of a risk's cone combine the set's functions into a ceiling t, and any T with
``loss @ T <= t`` on every outcome has that risk at most what the small game found. Where the ceilings leave
an outcome no column of T, it joins the game. This is the exchange method of semi-infinite programming.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._errors import Status
from convexdet.detection.set_game import Game, Saddle, Stakes

if TYPE_CHECKING:
    from convexdet._core.base.monitor import Monitor
    from convexdet._inputs import FloatArray
    from convexdet.distributions._model import Model
    from convexdet.distributions._region import Region
    from convexdet.distributions._support import IndexArray

_FIRST_OUTCOMES = 40
_SHARE = 0.25  # of all the outcomes: a game on more saves too little
_MOST_ROUNDS = 30
_MOST_RUNS, _PER_RUN = 30, 4  # of the outcomes that join in one round
_OVERDRAWN = 1e-11  # by which the ceilings may miss leaving a column, as a probability


def play_on_few_outcomes(
    regions: list[Region], stakes: Stakes, monitor: Monitor
) -> tuple[Game, Saddle] | None:
    """The last small game and the saddle of the whole one, or None where the method does not serve."""
    n, sets = len(regions[0].support), [region.tight_model for region in regions]
    if _SHARE * n < _FIRST_OUTCOMES or not all(model.has_only_expectations for model in sets):
        return None
    is_kept = np.any([region.minimize(np.zeros(n), monitor) > 0 for region in regions], axis=0)
    is_kept[np.linspace(0, n - 1, _FIRST_OUTCOMES).astype(int)] = True
    for _ in range(_MOST_ROUNDS):
        if len(kept := np.flatnonzero(is_kept)) > _SHARE * n:
            break
        game = Game([model.on_columns(kept) for model in sets], len(kept), stakes, monitor)
        if game.solution.code != Status.OPTIMAL or (limits := _limits_on_rule(game, sets)) is None:
            break
        least, most = limits
        overdraft = np.max([least.sum(axis=0) - 1, 1 - most.sum(axis=0), (least - most).max(axis=0)], axis=0)
        overdraft[kept] = 0.0
        if overdraft.max() <= _OVERDRAWN:
            return game, _extended(game.saddle(), kept, least, most)
        is_kept[_newcomers(overdraft)] = True
    return None


def _limits_on_rule(game: Game, sets: list[Model]) -> tuple[FloatArray, FloatArray] | None:
    """The least and the most of each entry of T, if every loss sets just one decision apart from the rest."""
    least = np.zeros((len(sets), len(sets[0].lower)))
    most, multipliers = least + 1, game.solution.row_duals
    for j, loss, cone in game.risks:
        usual = np.sort(loss)[len(loss) // 2]
        if len(apart := np.flatnonzero(loss != usual)) != 1:
            return None
        ceiling = -multipliers[cone.rows] @ sets[j].dense[cone.sources]
        ceiling[sets[j].upper == 0] = np.inf
        i, extra = apart[0], loss[apart[0]] - usual
        if extra > 0:
            most[i] = np.minimum(most[i], (ceiling - usual) / extra)
        else:
            least[i] = np.maximum(least[i], (ceiling - usual) / extra)
    return least, most


def _newcomers(overdraft: FloatArray) -> IndexArray:
    """Neighbouring outcomes are usually alike, so a few evenly spaced ones of each overdrawn run will do."""
    first, after = (
        np.flatnonzero(np.diff(overdraft > _OVERDRAWN, prepend=False, append=False)).reshape(-1, 2).T
    )
    worst = np.argsort(-np.maximum.reduceat(overdraft, first), kind="stable")[:_MOST_RUNS, None]
    return np.asarray(first[worst] + (after - first)[worst] * (np.arange(_PER_RUN) + 0.5) / _PER_RUN, np.intp)


def _extended(saddle: Saddle, kept: IndexArray, least: FloatArray, most: FloatArray) -> Saddle:
    """On the other outcomes, what the least entries leave goes to the largest of them first."""
    order, outcomes = np.argsort(-least, axis=0, kind="stable"), np.arange(least.shape[1])
    T, masses = least.copy(), np.zeros(least.shape[::-1])
    for i in order:
        T[i, outcomes] += np.maximum(np.minimum(1 - T.sum(axis=0), most[i, outcomes] - T[i, outcomes]), 0.0)
    T[T < _OVERDRAWN] = 0.0
    T[:, kept], masses[kept] = saddle.T, saddle.masses
    return saddle._replace(T=T / T.sum(axis=0), masses=masses)
