"""The trade between false alarms and misses in a binary test."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._inputs import FloatArray
from convexdet._result import Result
from convexdet.detection.design import neyman_pearson
from convexdet.detection.inputs import as_model, require_binary

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet.detection.detector import Detector

# Likelihood ratios this close differ only by the rounding of the probabilities and of their quotient.
_TIED = 1 - 4 * 2.0**-52


class ROC(Result):
    """The corners of the receiver operating characteristic. Randomizing gives the segments between them.

    Attributes
    ----------
    false_alarm, miss, detection : ndarray
        From (0, 1, 0) to (1, 0, 1). Each is summed directly, so that tiny values keep their digits.
    auc : float
        The area under detection against false alarm.
    """

    _shown = ("false_alarm", "miss", "auc")

    false_alarm: FloatArray
    miss: FloatArray
    detection: FloatArray
    _P: FloatArray

    @cached_property
    def auc(self) -> float:
        return float((np.diff(self.false_alarm) * (self.detection[1:] + self.detection[:-1])).sum() / 2)

    def detector_at(self, false_alarm: float) -> Detector:
        """The detector with the fewest misses at this false-alarm probability."""
        return neyman_pearson(self._P, false_alarm)

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve with Matplotlib, and return the axes."""
        from convexdet._plots import roc

        return roc(self, ax)


def roc(P: ArrayLike) -> ROC:
    """The best pairs of false-alarm and miss probabilities.

    Parameters
    ----------
    P : array_like of shape (n, 2)
        The distribution of the outcome under the null hypothesis, and under the alternative.

    Examples
    --------
    >>> curve = roc([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]])
    >>> curve.false_alarm, curve.miss
    (array([0.  , 0.05, 0.1 , 0.3 , 1.  ]), array([1. , 0.3, 0.2, 0.1, 0. ]))
    """
    model = as_model(P)
    require_binary(model.shape[1])
    with np.errstate(all="ignore"):
        ratio = model[:, 0] / model[:, 1]
    possible = np.flatnonzero(ratio == ratio)  # an outcome that never occurs has the ratio 0 / 0
    order = possible[np.argsort(ratio[possible])]
    ratio, ordered = ratio[order], model.take(order, axis=0)
    corners = np.flatnonzero(np.concatenate([[True], ratio[:-1] < _TIED * ratio[1:], [True]]))
    return ROC(
        false_alarm=_running_total(ordered[:, 0])[corners],
        miss=_running_total(ordered[::-1, 1])[::-1][corners],
        detection=_running_total(ordered[:, 1])[corners],
        _P=model.copy(),
    )


def _running_total(probabilities: FloatArray) -> FloatArray:
    """From exactly 0 to exactly 1."""
    total = np.zeros(len(probabilities) + 1)
    np.cumsum(probabilities, out=total[1:])
    total[np.searchsorted(total, min(total[-1], 1.0)) :] = 1.0
    return total
