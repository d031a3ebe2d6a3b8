"""A line through data with outliers, under Gaussian, Laplace and uniform noise."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.estimation import Gaussian, Laplace, Uniform, fit_linear

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def run() -> Iterator[Item]:
    t = np.linspace(0, 10, 42)
    y = 2 + t + np.random.default_rng(0).normal(0, 0.5, len(t))
    y[[2, 38]] += [12, -14]
    noises = {"Gaussian": Gaussian(), "Laplace": Laplace(), "uniform": Uniform()}
    fits = {name: fit_linear(t, y, noise, intercept=True) for name, noise in noises.items()}
    yield "The truth is y = 2 + t, and two of the 42 points are far off. Laplace noise hardly notices them."
    values = [Value(name, [fit.intercept, *fit.coef], digits=4) for name, fit in fits.items()]
    yield Table("Intercept and slope", values)
    values = [Value(name, fit.log_likelihood, digits=2) for name, fit in fits.items()]
    yield Table("Log-likelihood, with the scale estimated", values)

    def draw(ax: Axes) -> None:
        ax.plot(t, y, "o", color="0.45", markersize=4, label="data")
        for name, fit in fits.items():
            ax.plot(t, fit.predict(t), label=f"{name} noise")
        ax.set(xlabel="t", ylabel="y")
        ax.legend()

    yield Figure("noise_models", "Three noise models on data with outliers", draw)
