"""What a design asks for, checked and stated as losses, whatever the uncertainty."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._errors import InfeasibleError
from convexdet._inputs import (
    FloatArray,
    as_broadcast,
    as_floats,
    as_weights,
    normalized,
    open_where_none,
    require,
)
from convexdet.detection.inputs import as_square, deviations, error_loss

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_LIMITS = ("min_detection", "max_error", "max_bias", "max_mse", "max_mae")
_SECOND = error_loss(2)[0]  # (0, 1): as a loss it counts alarms, and as a prior it is the alternative


class Limit(NamedTuple):
    """``loss @ D[:, hypothesis] <= bound``, for every member of the uncertainty."""

    keyword: str
    place: tuple[int, ...]  # the entry of that argument, and its value
    value: float
    hypothesis: int
    loss: FloatArray
    bound: float

    @property
    def label(self) -> str:
        """As the caller wrote it, such as "min_detection[1] = 0.9"."""
        return f"{self.keyword}{list(self.place) or ''} = {self.value:.15g}"

    @property
    def forbids(self) -> bool:
        """Whether it rules some decisions out altogether."""
        return bool(self.bound == 0 and self.loss.min() >= 0)


class Goal(NamedTuple):
    """Minimize the largest risk over the hypotheses, or its average under ``prior``, within ``limits``.

    The risk of hypothesis j is ``loss[:, j] @ D[:, j]``, or the absolute value of that.
    """

    loss: FloatArray
    is_absolute: bool = False
    prior: FloatArray | None = None
    limits: tuple[Limit, ...] = ()
    is_minimax: bool = False  # the largest error alone, which a least favourable prior proves

    @property
    def counts_errors(self) -> bool:
        """Whether each risk charges all wrong decisions alike, and no less than the right one."""
        losses = [*enumerate(self.loss.T), *((limit.hypothesis, limit.loss) for limit in self.limits)]
        return not self.is_absolute and all((np.delete(loss, j) == loss.max()).all() for j, loss in losses)

    @property
    def losses(self) -> tuple[FloatArray, ...]:
        """Those of whose risks the largest counts."""
        return (self.loss, -self.loss) if self.is_absolute else (self.loss,)


def make_goal(m: int, wishes: dict[str, Any]) -> Goal:
    """The goal that all the arguments of `design_detector` state, or none, for m hypotheses."""
    if not wishes:
        return minimax_goal(m)
    loss, prior, values = wishes["loss"], wishes["prior"], wishes["values"]
    deviation = None if values is None else deviations(values, m)
    if not isinstance(loss, str):
        table = as_square(loss, "loss", m)
        loss = "error" if table.tolist() == error_loss(m).tolist() else "matrix"
    elif loss in ("error", "mse", "mae", "bias"):
        table = _named_loss(loss, m, deviation, f"loss={loss!r}")
    else:
        raise ValueError(f"loss must be a matrix, 'error', 'mse', 'mae' or 'bias', not {loss!r}")
    limits: list[Limit] = []
    for keyword in _LIMITS:
        if (given := wishes[keyword]) is not None:
            limits += (
                _error_limits(given, m) if keyword == "max_error" else _limits(keyword, given, m, deviation)
            )
    weights = None if prior is None else normalized(as_weights(prior, "prior", m))
    is_minimax = loss == "error" and prior is None and not limits
    return Goal(table, loss == "bias", weights, tuple(limits), is_minimax)


@lru_cache(maxsize=8)
def minimax_goal(m: int) -> Goal:
    """The largest error probability, without limits."""
    return Goal(error_loss(m), is_minimax=True)


def false_alarm_goal(false_alarm: float) -> Goal:
    """Neyman and Pearson's: the least miss probability for a limit on false alarms."""
    limit = Limit("false_alarm", (), false_alarm, 0, _SECOND, false_alarm)
    return Goal(error_loss(2), False, _SECOND, (limit,))


def limits_conflict(used: Iterable[Limit], certificate: FloatArray) -> InfeasibleError:
    """The error for the limits that a certificate of infeasibility uses."""
    limits = list(used)
    labels = ", ".join(dict.fromkeys(limit.label for limit in limits))
    keywords = dict.fromkeys(limit.keyword for limit in limits)
    return InfeasibleError(f"no detector meets these limits together: {labels}", certificate, keywords)


def _named_loss(kind: str, m: int, deviation: FloatArray | None, asker: str) -> FloatArray:
    if kind == "error":
        return error_loss(m)
    if deviation is None:
        raise ValueError(f"{asker} needs values, the number that each hypothesis stands for")
    return deviation if kind == "bias" else deviation * deviation if kind == "mse" else np.abs(deviation)


def _limits(keyword: str, given: Any, m: int, deviation: FloatArray | None) -> Iterator[Limit]:
    """One for each hypothesis and sign. Detection is limited through the error, which keeps its digits."""
    is_detection = keyword == "min_detection"
    stated = as_broadcast(open_where_none(given, 0.0 if is_detection else np.inf), keyword, m, infinite=True)
    # Row j is column j, but for the bias, where it is its negative.
    loss = _named_loss("error" if is_detection else keyword.removeprefix("max_"), m, deviation, keyword)
    signed = (-loss, loss) if keyword == "max_bias" else (loss,)
    for j, value in enumerate(stated.tolist()):
        bound = 1 - value if is_detection else value
        if value < 0 or bound < 0:
            rule = "lie between 0 and 1" if is_detection else "not be negative"
            raise ValueError(f"{keyword} must {rule}, but {keyword}[{j}] is {value}")
        for loss in signed:
            if bound < (1 if is_detection else max(loss[j].tolist())):
                yield Limit(keyword, (j,), value, j, loss[j], bound)


def _error_limits(given: Any, m: int) -> Iterator[Limit]:
    stated, decisions = as_floats(open_where_none(given, np.inf), "max_error"), np.eye(m)
    if stated.shape in ((), (m, m)):
        stated = np.where(decisions, 1.0, stated)  # the diagonal is ignored, even where it is NaN
    bounds = as_square(stated, "max_error", m, infinite=True)
    require(bounds >= 0, bounds, "max_error", "not be negative")
    for i, j in np.argwhere(bounds < 1).tolist():
        yield Limit("max_error", (i, j), bounds.item(i, j), j, decisions[i], bounds.item(i, j))
