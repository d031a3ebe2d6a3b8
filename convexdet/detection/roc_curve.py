"""The trade between false alarms and misses in a binary test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from convexdet._core.detectors.binary import roc_corners
from convexdet._inputs import FloatArray
from convexdet._result import Result, cached_property
from convexdet.detection.design import neyman_pearson
from convexdet.detection.inputs import as_model, require_binary

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet.detection.detector import Detector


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
        widths = self.false_alarm[1:] - self.false_alarm[:-1]
        widths *= self.detection[1:] + self.detection[:-1]
        return float(widths.sum() / 2)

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
    false_alarm, miss, detection = roc_corners(model)
    return ROC(false_alarm=false_alarm, miss=miss, detection=detection, _P=model.copy())
