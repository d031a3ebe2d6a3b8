"""A sparse signal from a few perfect measurements."""

from collections.abc import Iterator

import numpy as np

from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.estimation import Gaussian, Laplace, fit_exact


def run() -> Iterator[Item]:
    rng = np.random.default_rng(0)
    signal = np.zeros(200)
    signal[rng.choice(200, 8, replace=False)] = rng.standard_normal(8)
    A = rng.standard_normal((50, 200))
    sparse, smooth = (fit_exact(A, A @ signal, prior) for prior in (Laplace(), Gaussian()))
    yield "50 measurements of 200 unknowns, of which 8 are not zero."
    values = [
        Value("nonzeros, Laplace prior", np.count_nonzero(sparse.coef), 8, digits=0),
        Value("largest error, Laplace prior", np.abs(sparse.coef - signal).max(), 0, tolerance=1e-9),
        Value("nonzeros, Gaussian prior", np.count_nonzero(smooth.coef), digits=0),
        Value("largest error, Gaussian prior", np.abs(smooth.coef - signal).max()),
    ]
    yield Table("The most probable solution of Ax = y", values, "truth")
    yield Figure("sparse_recovery", "A sparse signal recovered under a Laplace prior", sparse.plot)
