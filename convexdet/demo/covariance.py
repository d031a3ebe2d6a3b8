"""The lecture's covariance estimation: one likelihood, under several kinds of prior knowledge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet import UnboundedError, fit_covariance
from convexdet.demo._items import Figure, Item, Table, Value

if TYPE_CHECKING:
    from collections.abc import Iterator

# Whittaker's example: figure 17.4 of Hastie, Tibshirani and Friedman, The Elements of Statistical Learning.
FOUR_CYCLE = [[10, 1, 5, 4], [1, 10, 2, 6], [5, 2, 10, 3], [4, 6, 3, 10]]
VARIABLES, SAMPLES, CORRELATION = 12, 10, 0.7


def run() -> Iterator[Item]:
    cycle = fit_covariance(sample_covariance=FOUR_CYCLE, zeros=[(0, 2), (1, 3)])
    yield Table(
        "Four variables on a cycle: the covariances that the known zeros fill in",
        [
            Value("variables 0 and 2", cycle.covariance[0, 2], 1.31, 0.005, 4),
            Value("variables 1 and 3", cycle.covariance[1, 3], 0.87, 0.005, 4),
        ],
    )
    lag = np.abs(np.subtract.outer(np.arange(VARIABLES), np.arange(VARIABLES)))
    truth = CORRELATION**lag
    samples = np.random.default_rng(0).normal(size=(SAMPLES, VARIABLES)) @ np.linalg.cholesky(truth).T
    try:
        fit_covariance(samples, mean=0)
    except UnboundedError as error:
        yield f"A chain of {VARIABLES} variables, seen {SAMPLES} times. With no knowledge, {error}."
    knowledge: dict[str, dict[str, Any]] = {
        "0.1 I <= R <= 6 I": {"lower": 0.1, "upper": 6},
        "condition number <= 30": {"max_condition": 30},
        "l1 = 0.2": {"l1": 0.2},
        "l1 = 0.2, each variance <= 1": {"l1": 0.2, "max_variance": [(c, 1) for c in np.eye(VARIABLES)]},
        "the chain's zeros": {"zeros": lag > 1},
        "the chain, with equal links": {"basis": [lag == 0, lag == 1]},
    }
    fits = {name: fit_covariance(samples, mean=0, **arguments) for name, arguments in knowledge.items()}
    yield Table(
        "Kullback-Leibler divergence of the fit from the truth, in nats",
        [Value(name, _divergence(truth, fit.precision), digits=3) for name, fit in fits.items()],
    )
    yield Figure("precision_graph", "The graph that l1 = 0.2 finds in a chain", fits["l1 = 0.2"].plot)


def _divergence(truth: Any, precision: Any) -> float:
    ratio = precision @ truth
    return float(np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(truth)) / 2
