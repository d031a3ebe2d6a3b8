"""Detectors that decide each outcome on its own."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.detectors.tally import best_decisions
from convexdet._inputs import FloatArray, as_number, as_weights
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.inputs import (
    as_model,
    as_square,
    as_table,
    refuse_model,
    require_binary,
    require_same_hypotheses,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def ml_detector(P: ArrayLike) -> Detector:
    """Decide the hypothesis under which the outcome is likeliest, which minimizes the sum of the errors.

    Parameters
    ----------
    P : array_like of shape (n, m)
        ``P[k, j]`` is the probability of outcome k under hypothesis j.

    Examples
    --------
    >>> ml_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]]).error_probabilities
    array([0.1, 0.2])
    """
    return least_cost(as_table(P), None)


def bayes_detector(P: ArrayLike, prior: ArrayLike | None = None, loss: ArrayLike | None = None) -> Detector:
    """Minimize the expected loss, the sum of ``prior[j] * loss[i, j] * D[i, j]``.

    Parameters
    ----------
    P : array_like of shape (n, m)
        ``P[k, j]`` is the probability of outcome k under hypothesis j.
    prior : array_like of shape (m,), optional
        Nonnegative weights, used as they are; ones if missing.
    loss : array_like of shape (m, m), optional
        The cost of deciding i when j is true. By default each error costs 1, which gives the MAP detector.

    Examples
    --------
    >>> bayes_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]], prior=[0.9, 0.1]).T
    array([[1., 1., 0., 1.],
           [0., 0., 1., 0.]])
    """
    table = as_table(P)
    require_same_hypotheses(P, {"prior": prior, "loss": loss})
    weights = None if prior is None else as_weights(prior, "prior", table.shape[1])
    if loss is None:
        return least_cost(table, weights)
    cost = as_square(loss, "loss", table.shape[1])
    return least_cost(table, cost if weights is None else cost * weights)


def likelihood_ratio_detector(P: ArrayLike, threshold: float) -> Detector:
    """Decide 0 where ``P[k, 0] > threshold * P[k, 1]``, and 1 elsewhere.

    The ``objective`` is the false-alarm probability plus ``threshold`` times the miss probability.

    Examples
    --------
    >>> likelihood_ratio_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]], 3).T
    array([[1., 0., 0., 0.],
           [0., 1., 1., 1.]])
    """
    table, level = as_table(P), as_number(threshold, "threshold", infinite=True)
    if table.shape[1] != 2:
        require_binary(as_model(table).shape[1])  # a transposed P is told so
    if level < 0:
        raise ValueError(f"threshold must not be negative, but is {level}")
    level = min(level, sys.float_info.max)  # so that it times a probability of 0 is 0
    return least_cost(table, np.array([1.0, level]), ties_to_last=True)


def least_cost(P: FloatArray, cost: FloatArray | None, *, ties_to_last: bool = False) -> Detector:
    """The detector of least total ``cost * D``. A vector is the cost of any error under each hypothesis."""
    decisions, D, objective = best_decisions(P, cost, ties_to_last) or refuse_model(P)
    return new_detector(_decisions=decisions, D=D, objective=objective)
