"""Poisson counts whose mean is linear, with the optimum on the boundary."""

from collections.abc import Iterator

import numpy as np

from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.estimation import fit_poisson


def run() -> Iterator[Item]:
    u = np.arange(14.0)
    counts = np.array([0, 0, 0, 0, 1, 0, 2, 3, 5, 4, 9, 11, 12, 17])
    fit = fit_poisson(u, counts)
    yield "The early zeros would pull the line below zero, so the fitted mean at u = 0 is exactly zero."
    values = [
        Value("slope", fit.coef[0], counts.sum() / u.sum(), tolerance=1e-9),
        Value("intercept", fit.intercept, 0, tolerance=1e-9),
    ]
    yield Table("Identity link", values, "closed form")
    yield Figure("poisson_counts", "Poisson counts with a linear mean", fit.plot)
    yield fit_poisson(u, counts, link="log").summary()
