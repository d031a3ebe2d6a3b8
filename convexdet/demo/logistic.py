"""The lecture's logistic model, and what happens when the classes are separated."""

from collections.abc import Iterator

import numpy as np

from convexdet._errors import UnboundedError
from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.estimation import Gaussian, fit_logistic


def run() -> Iterator[Item]:
    rng = np.random.default_rng(0)
    u = rng.uniform(0, 10, 50)
    y = rng.logistic(size=50) < u - 5
    fit = fit_logistic(u, y)
    yield "The lecture does not list its 50 points. These are drawn from its model, with a = 1 and b = -5."
    values = [
        Value("a", fit.coef[0], 1, tolerance=2 * fit.stderr[0], digits=4),
        Value("b", fit.intercept, -5, tolerance=2 * fit.intercept_stderr, digits=4),
    ]
    yield Table("Estimates, expected within two standard errors of the truth", values, "truth")
    yield fit.summary()
    yield Figure("lecture_logistic", "Logistic model of 50 observations", fit.plot)

    try:
        fit_logistic(u, u > 5)
    except UnboundedError as error:
        yield f"With the labels u > 5 instead, {error}."
    tamed = fit_logistic(u, u > 5, prior=Gaussian(2.0))
    yield Table("With prior=Gaussian(2)", [Value("a", tamed.coef[0]), Value("b", tamed.intercept)])
