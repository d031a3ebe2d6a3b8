"""The log-likelihood ratio of two continuous models, and the points where it crosses given levels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from convexdet._inputs import FloatArray
from convexdet.detection.binning import upper_tail

_NEGLIGIBLE = 1e-15  # a tail or cell with less probability under both models is not looked into
_HEAVIEST_CELL = 1 / 256
_HIDDEN_MASS = 1e-12  # above the rounding of a difference of CDFs
_TIE = 1e-11  # log ratios this close are equal: a constant ratio must not flicker about a level
_ROUNDING = 1e-14  # of a log ratio: a bracket whose ends are this near the level can get no better
_PARTS = 8  # of a cell that is split, at least
_MOST_NODES = 200_000
_PROBES = 1024  # a call of a SciPy density costs about as much for this many points as for one
_NEAR_SECANT = np.outer([-1, 1], [3e-2, 1e-4, 1e-8]).ravel()  # in shares of a bracket
_FARTHEST, _TINY = 1e300, 1e-300


class Model:
    """A caller's distribution, in SciPy's older interface (``sf``) or its newer one (``ccdf``)."""

    def __init__(self, model: Any, name: str) -> None:
        if not hasattr(model, "cdf") or not (hasattr(model, "logpdf") or hasattr(model, "pdf")):
            raise ValueError(f"{name} must have pdf and cdf; for discrete outcomes use regret_detector")
        if hasattr(model, "pmf") and not hasattr(model, "ccdf"):
            raise ValueError(f"{name} must be continuous; for discrete outcomes use regret_detector")
        self._model, self._name = model, name

    def cdf(self, x: FloatArray) -> FloatArray:
        return self._checked(self._model.cdf, x)

    def sf(self, x: FloatArray) -> FloatArray:
        tail = upper_tail(self._model)
        return 1 - self.cdf(x) if tail is None else self._checked(tail, x)

    def logpdf(self, x: FloatArray) -> FloatArray:
        return self._checked(getattr(self._model, "logpdf", lambda x: np.log(self._model.pdf(x))), x)

    def masses(self, cuts: FloatArray) -> FloatArray:
        """The probability between each two neighbours along the last axis, from the nearer tail."""
        below, above = (cuts > 0).astype(float), (cuts < 0).astype(float)
        finite = np.isfinite(cuts)
        below[finite], above[finite] = self.cdf(cuts[finite]), self.sf(cuts[finite])
        return np.where(below[..., 1:] < 0.5, np.diff(below), -np.diff(above))

    def _checked(self, function: Callable[[FloatArray], Any], x: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            values = np.asarray(function(x), dtype=float)
        if values.shape != x.shape:
            raise ValueError(
                f"{self._name} must be one distribution, but gave shape {values.shape} for {x.shape}"
            )
        for point in x[np.isnan(values)][:1]:
            raise ValueError(f"{self._name} gave NaN at {point}")
        return values


class LikelihoodRatio:
    """log(p₁/p₀), tabulated at nodes between which it is monotone."""

    # A study asks for the same tests twice: for the least costs, and for the table.
    _last_errors: tuple[FloatArray, tuple[FloatArray, FloatArray]] | None = None

    def __init__(self, null: Model, alternative: Model) -> None:
        self.models = (null, alternative)
        self._nodes = np.concatenate([self._reach(-1)[::-1], [0.0], self._reach(1)])
        while True:
            self._values = self(self._nodes)
            cells = np.flatnonzero(self._doubtful_cells())
            inner = _points_between(self._nodes[cells], self._nodes[cells + 1], _parts(len(cells), _PARTS))
            nodes = np.union1d(self._nodes, inner)
            if len(nodes) == len(self._nodes):
                break
            if len(nodes) > _MOST_NODES:
                raise ValueError("the models' likelihood ratio is too rough, or a pdf disagrees with its cdf")
            self._nodes = nodes

    def __call__(self, x: FloatArray) -> FloatArray:
        """Where neither model has density, the ratio counts as 0."""
        null, alternative = (model.logpdf(x) for model in self.models)
        with np.errstate(invalid="ignore"):
            return np.where(alternative == null, np.where(null == -np.inf, null, 0.0), alternative - null)

    def regions(self, levels: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each sorted level: whether the ratio starts above it, and its crossings, padded with inf."""
        levels = np.clip(levels, -_FARTHEST, _FARTHEST) + _TIE
        under = np.searchsorted(levels, self._values)  # how many levels lie under the ratio at each node
        counts, first = np.abs(np.diff(under)), np.minimum(under[:-1], under[1:])
        cell = np.repeat(np.arange(len(counts)), counts)
        level = first[cell] + _ranks(counts)
        order = np.argsort(level, kind="stable")
        cell, level = cell[order], level[order]
        per_level = np.bincount(level, minlength=len(levels))
        crossings = np.full((len(levels), per_level.max(initial=0)), np.inf)
        crossings[level, _ranks(per_level)] = self._locate(cell, levels[level])
        return self._values[0] > levels, crossings

    def errors(self, levels: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The false-alarm and miss probabilities of the test at each sorted level."""
        if (last := self._last_errors) is not None and np.array_equal(last[0], levels):
            return last[1]
        first, crossings = self.regions(levels)
        ends = np.full((len(levels), 1), np.inf)
        null, alternative = (model.masses(np.hstack([-ends, crossings, ends])) for model in self.models)
        decisions = (first[:, None] + np.arange(null.shape[1])) % 2
        errors = (null * decisions).sum(axis=1), (alternative * (1 - decisions)).sum(axis=1)
        self._last_errors = levels, errors
        return errors

    def _locate(self, cells: Any, levels: FloatArray) -> FloatArray:
        """The crossing in each cell. Even probes find a jump of a density, and others follow the secant."""
        rows, parts = np.arange(len(cells))[:, None], min(_parts(len(cells), 2), 64)
        ends = self._nodes[cells[:, None] + [0, 1]]
        excess = self._values[cells[:, None] + [0, 1]] - levels[:, None]
        finest = np.finfo(float).eps * abs(ends).max(axis=1, initial=0.0)
        is_open = np.ones(len(cells), bool)
        while len(k := np.flatnonzero(is_open)):
            points = _probes(ends[k], excess[k], parts)
            inner = self(points[:, 1:-1].ravel()).reshape(len(k), -1) - levels[k, None]
            values = np.column_stack([excess[k, 0], inner, excess[k, 1]])
            after = ((values > 0) != (values[:, :1] > 0)).argmax(axis=1)[:, None]
            bracket = rows[: len(k)], np.hstack([after - 1, after])
            ends[k], excess[k] = points[bracket], values[bracket]
            is_wide = ends[:, 1] - ends[:, 0] > np.maximum(finest, _TINY)
            is_open = is_wide & (abs(excess).max(axis=1) > _ROUNDING)
        return np.asarray(ends[:, 1])

    def _reach(self, side: int) -> FloatArray:
        """Points ever farther out on one side, up to where neither model has any probability left."""
        points = [float(side)]
        while abs(points[-1]) < _FARTHEST:
            last = np.array(points[-1:])
            if all((model.sf if side > 0 else model.cdf)(last) < _NEGLIGIBLE for model in self.models):
                break
            points.append(points[-1] * _PARTS)
        return np.array(points)

    def _doubtful_cells(self) -> Any:
        """The cells that are heavy, or that may hold a turn of the ratio."""
        cuts = np.concatenate([[-np.inf], self._nodes, [np.inf]])
        masses = np.array([model.masses(cuts) for model in self.models])
        before, after = np.cumsum(masses, axis=1)[:, 1:-1], np.cumsum(masses[:, ::-1], axis=1)[:, -2:0:-1]
        null, alternative = masses = masses[:, 1:-1]
        heavy = masses > np.clip(np.minimum(before, after) / 2, _NEGLIGIBLE, _HEAVIEST_CELL)
        # Where the ratio is monotone, the ratio of a cell's two masses lies between its values at the ends.
        ends = np.exp(np.clip([self._values[:-1], self._values[1:]], -700, 700))
        low, high = ends.min(axis=0), ends.max(axis=0)
        hidden = (alternative - high * null > _HIDDEN_MASS * (1 + high)) | (
            low * null - alternative > _HIDDEN_MASS * (1 + low)
        )
        return heavy.any(axis=0) | hidden | (self._beside_a_turn() & (masses.max(axis=0) > _NEGLIGIBLE))

    def _beside_a_turn(self) -> Any:
        rises = np.diff(np.clip(self._values, -_FARTHEST, _FARTHEST))
        direction = np.where(np.abs(rises) > _TIE, np.sign(rises), 0)
        turns = direction[:-1] * direction[1:] < 0
        return np.append(turns, False) | np.append(False, turns)


def _parts(cells: int, fewest: int) -> int:
    """Into how many parts to split each of these cells, so as to make the most of one call."""
    return max(_PROBES // max(cells, 1), fewest)


def _probes(ends: FloatArray, excess: FloatArray, parts: int) -> FloatArray:
    """For each bracket, sorted points from end to end."""
    with np.errstate(all="ignore"):
        secant = np.nan_to_num(excess[:, :1] / (excess[:, :1] - excess[:, 1:]), nan=0.5)
    shares = np.empty((len(ends), parts + 1 + len(_NEAR_SECANT)))
    shares[:, : parts + 1], shares[:, parts + 1 :] = np.arange(parts + 1) / parts, secant + _NEAR_SECANT
    points = ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * np.sort(shares.clip(0.0, 1.0))
    points[:, -1] = ends[:, 1]
    return np.asarray(np.minimum(points, ends[:, 1:]))


def _points_between(left: FloatArray, right: FloatArray, parts: int) -> FloatArray:
    return left[:, None] + (right - left)[:, None] * (np.arange(1, parts) / parts)


def _ranks(counts: Any) -> Any:
    """0, 1, ..., count - 1 for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
