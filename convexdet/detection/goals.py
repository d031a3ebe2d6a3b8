"""What a design asks for, checked and stated as losses, whatever the uncertainty."""

from __future__ import annotations

from functools import lru_cache, reduce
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


class Limit(NamedTuple):
    """``loss @ D[:, hypothesis] <= bound``, for every member of the uncertainty."""

    keyword: str
    label: str  # as the caller wrote it, such as "min_detection[1] = 0.9"
    hypothesis: int
    loss: FloatArray
    bound: float

    @property
    def forbids(self) -> bool:
        """Whether it rules some decisions out altogether."""
        return bool(self.bound == 0 and self.loss.min() >= 0)


class Goal(NamedTuple):
    """Minimize the largest risk over the hypotheses, or its average under ``prior``, within ``limits``.

    The risk of hypothesis j is the largest of ``loss[:, j] @ D[:, j]`` over ``losses``. There is one loss,
    or two of opposite signs for an absolute value.
    """

    losses: tuple[FloatArray, ...]
    prior: FloatArray | None = None
    limits: tuple[Limit, ...] = ()
    is_minimax: bool = False  # the largest error alone, which a least favourable prior proves

    def objective(self, scenario_D: FloatArray) -> float:
        """Its value for the worst of these matrices D."""
        risks = reduce(np.maximum, [(loss * scenario_D).sum(axis=1) for loss in self.losses])
        values = risks if self.prior is None else risks @ self.prior
        return float(values.item(values.argmax()))


def make_goal(m: int, loss: Any = "error", prior: Any = None, values: Any = None, **limits: Any) -> Goal:
    """The goal that the arguments of `design_detector` state, for m hypotheses."""
    deviation = None if values is None else deviations(values, m)
    if not isinstance(loss, str):
        losses: tuple[FloatArray, ...] = (as_square(loss, "loss", m),)
    elif loss in ("error", "mse", "mae", "bias"):
        losses = _named_losses(loss, m, deviation, f"loss={loss!r}")
    else:
        raise ValueError(f"loss must be a matrix, 'error', 'mse', 'mae' or 'bias', not {loss!r}")
    stated: list[Limit] = []
    for keyword, given in limits.items():
        if given is not None:
            stated += (
                _error_limits(given, m) if keyword == "max_error" else _limits(keyword, given, m, deviation)
            )
    if prior is not None:
        return Goal(losses, normalized(as_weights(prior, "prior", m)), tuple(stated))
    counts_errors = loss == "error" if isinstance(loss, str) else np.array_equal(losses[0], error_loss(m))
    return Goal(losses, None, tuple(stated), counts_errors and not stated)


@lru_cache(maxsize=8)
def minimax_goal(m: int) -> Goal:
    """The largest error probability, without limits."""
    return make_goal(m)


def false_alarm_goal(false_alarm: float) -> Goal:
    """Neyman and Pearson's: the least miss probability for a limit on false alarms."""
    limit = Limit("false_alarm", f"false_alarm = {false_alarm:.10g}", 0, np.array([0.0, 1.0]), false_alarm)
    return Goal((error_loss(2),), np.array([0.0, 1.0]), (limit,))


def limits_conflict(used: Iterable[Limit], certificate: FloatArray) -> InfeasibleError:
    """The error for the limits that a certificate of infeasibility uses."""
    limits = list(used)
    labels = ", ".join(dict.fromkeys(limit.label for limit in limits))
    keywords = dict.fromkeys(limit.keyword for limit in limits)
    return InfeasibleError(f"no detector meets these limits together: {labels}", certificate, keywords)


def _named_losses(kind: str, m: int, deviation: FloatArray | None, asker: str) -> tuple[FloatArray, ...]:
    if kind == "error":
        return (error_loss(m),)
    if deviation is None:
        raise ValueError(f"{asker} needs values, the number that each hypothesis stands for")
    if kind == "bias":
        return deviation, -deviation
    return (deviation**2 if kind == "mse" else np.abs(deviation),)


def _limits(keyword: str, given: Any, m: int, deviation: FloatArray | None) -> Iterator[Limit]:
    """One for each hypothesis. Detection is limited through the error, which keeps its digits."""
    is_detection = keyword == "min_detection"
    stated = as_broadcast(open_where_none(given, 0.0 if is_detection else np.inf), keyword, m, infinite=True)
    losses = _named_losses("error" if is_detection else keyword.removeprefix("max_"), m, deviation, keyword)
    for j, value in enumerate(stated.tolist()):
        bound = 1 - value if is_detection else value
        if min(value, bound) < 0:
            rule = "lie between 0 and 1" if is_detection else "not be negative"
            raise ValueError(f"{keyword} must {rule}, but {keyword}[{j}] is {value}")
        for loss in losses:
            if bound < max(loss[:, j].tolist()):
                yield Limit(keyword, f"{keyword}[{j}] = {value:.15g}", j, loss[:, j], bound)


def _error_limits(given: Any, m: int) -> Iterator[Limit]:
    stated, decisions = as_floats(open_where_none(given, np.inf), "max_error"), np.eye(m)
    if stated.shape in ((), (m, m)):
        stated = np.where(decisions, 1.0, stated)  # the diagonal is ignored, even where it is NaN
    bounds = as_square(stated, "max_error", m, infinite=True)
    require(bounds >= 0, bounds, "max_error", "not be negative")
    for i, j in np.argwhere(bounds < 1).tolist():
        yield Limit("max_error", f"max_error[{i}, {j}] = {bounds[i, j]:.15g}", j, decisions[i], bounds[i, j])
