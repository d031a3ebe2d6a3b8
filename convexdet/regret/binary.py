"""What the costs of binary tests share: the loss, and the detector that cuts the line at thresholds."""

from typing import Any, NamedTuple

import numpy as np

from convexdet._inputs import FloatArray, as_array, as_dense_matrix, require
from convexdet.detection import Detector, discretize
from convexdet.detection.detector import new_detector


class Stakes(NamedTuple):
    """A test costs ``fixed`` + ``false_alarm`` · P(false alarm) + ``miss`` · P(miss)."""

    fixed: Any
    false_alarm: Any
    miss: Any

    def log_threshold(self) -> Any:
        """The best test decides 1 where the log-likelihood ratio exceeds this."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.miss > 0, np.log(self.false_alarm) - np.log(self.miss), np.inf)


def as_binary_loss(loss: Any) -> FloatArray:
    if loss is None:
        return np.array([[0.0, 1.0], [1.0, 0.0]])
    matrix = as_dense_matrix(loss, "loss").copy()
    if matrix.shape != (2, 2):
        raise ValueError(f"loss must be 2×2, but has shape {matrix.shape}")
    require(matrix >= np.diag(matrix), matrix, "loss", "charge an error no less than the right decision")
    return matrix


def as_probabilities(value: Any, name: str) -> FloatArray:
    array = as_array(value, name)
    require((array >= 0) & (array <= 1), array, name, "be a probability")
    return array


def stakes_at(prior: Any, loss: FloatArray) -> Stakes:
    """The stakes when hypothesis 1 has probability ``prior``."""
    (c00, c01), (c10, c11) = loss.tolist()
    return Stakes((1 - prior) * c00 + prior * c11, (1 - prior) * (c10 - c00), prior * (c01 - c11))


def threshold_detector(models: Any, stakes: Stakes, thresholds: FloatArray, first_decision: int) -> Detector:
    """The test that starts with ``first_decision`` at -inf and changes its mind at each sorted threshold."""
    edges = np.unique(thresholds[np.isfinite(thresholds)])
    if not len(edges):
        edges = np.zeros(1)  # a constant decision, on two bins
    changes = np.searchsorted(thresholds, np.append(-np.inf, edges), side="right")
    decisions = (first_decision + changes) % 2
    T = np.array([1.0 - decisions, decisions])
    D = T @ discretize(models, edges)
    cost = stakes.fixed + stakes.false_alarm * D[1, 0] + stakes.miss * D[0, 1]
    return new_detector(T=T, D=D, objective=float(cost)).binned(edges)
