"""The paper's appendix B: detection under an unknown noise level."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import norm

from convexdet import compare_criteria, discretize, gaussian_detection_cost, regret_detector
from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.regret.results import LABELS

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.axes import Axes

    from convexdet.regret import Comparison

SIGMA = np.linspace(0.5, 3, 251)
EDGES = np.linspace(-15, 20, 1401)[1:-1]
# The mean of σ (None where it is uniform), and the paper's designs and costs: minimax, GRM, MAD, MED.
PUBLISHED = {
    "B1": (1.5, (3.00, 1.35, 1.77, 1.51), (0.14150, 0.13236, 0.13268, 0.13171)),
    "B2": (1.0, (3.00, 1.35, 1.77, 1.04), (0.12179, 0.09645, 0.10431, 0.09293)),
    "B3": (2.5, (3.00, 1.35, 1.77, 2.46), (0.20458, 0.22461, 0.20774, 0.20427)),
    "B4": (None, (3.00, 1.35, 1.77, 1.77), (0.16211, 0.16006, 0.15567, 0.15567)),
}
PAPER_SAMPLING_ERROR = 2e-4  # its costs are means of 10,000 draws
STANDARD_ERRORS = 3


def run() -> Iterator[Item]:
    yield (
        "H0: N(0, sigma^2) against H1: N(5, 8 + sigma^2), with sigma anywhere from 0.5 to 3.\n"
        "Our costs are exact sums; the paper's are means of 10,000 draws."
    )
    cost, tables = gaussian_detection_cost(), {}
    for name, (mean, designs, costs) in PUBLISHED.items():
        weights = None if mean is None else norm(mean, 0.25)
        tables[name] = table = compare_criteria(cost, SIGMA, weights)
        law = "is uniform" if mean is None else f"follows N({mean:g}, 0.25)"
        yield Table(f"Table {name}: sigma {law}", list(_beside_the_paper(table, designs, costs)))
        yield Table("Monte Carlo means of 10,000 draws", list(_monte_carlo(table, weights)), "exact")
    yield from _beyond_the_paper(tables)


def _beside_the_paper(table: Comparison, designs: Any, costs: Any) -> Iterator[Value]:
    for (name, design), published in zip(table.designs.items(), designs, strict=True):
        yield Value(f"{LABELS[name]} design", design, published, 1e-9, digits=2)
    for (name, cost), published in zip(table.expected_costs.items(), costs, strict=True):
        label = f"{LABELS[name]} cost, improving on minimax by {table.improvements[name]:.1%}"
        yield Value(label if name != "minimax" else "minimax cost", cost, published, PAPER_SAMPLING_ERROR, 5)


def _monte_carlo(table: Comparison, weights: Any) -> Iterator[Value]:
    for name, result in table.results.items():
        mean, error = result.monte_carlo(weights, rng=0)
        label = f"{LABELS[name]}, standard error {error:.5f}"
        yield Value(label, mean, table.expected_costs[name], STANDARD_ERRORS * error, digits=5)


def _beyond_the_paper(tables: dict[str, Comparison]) -> Iterator[Item]:
    scenarios = [discretize([norm(0, sigma), norm(5, np.sqrt(8 + sigma**2))], EDGES) for sigma in SIGMA]
    regrets: dict[str, Any] = {
        name: regret_detector(scenarios, criterion=name).regret for name in ("grm", "mad")
    }
    paper = tables["B4"]
    values = [
        Value("largest regret, the paper's GRM test", paper["grm"].value, 0.03451, 1e-5, digits=5),
        Value("largest regret, regret_detector", regrets["grm"].max(), 0.01585, 1e-5, digits=5),
        Value("mean regret, the paper's MAD test", paper["mad"].value, 0.00845, 1e-5, digits=5),
        Value("mean regret, regret_detector", regrets["mad"].mean(), 0.00597, 1e-5, digits=5),
    ]
    yield Table("Beyond the paper: the best of all randomized detectors, on 1,400 bins", values, "reference")
    for name, criterion in (("B1", "grm"), ("B2", "mad")):
        draw = partial(_draw, paper, criterion, regrets[criterion])
        yield Figure(f"paper_{name}", f"Figure {name}: {LABELS[criterion]} against minimax", draw)
    for name, table, mean in (("B3", "B1", 1.5), ("B4", "B2", 1.0), ("B5", "B3", 2.5)):
        regret = regret_detector(scenarios, criterion="med", weights=norm(mean, 0.25).pdf(SIGMA)).regret
        title = f"Figure {name}: MED for σ from N({mean:g}, 0.25), against minimax"
        yield Figure(f"paper_{name}", title, partial(_draw, tables[table], "med", regret))


def _draw(table: Comparison, criterion: str, regret: Any, ax: Axes) -> None:
    from convexdet._plots import cost_curves

    cost_curves([table["minimax"], table[criterion]], ax)
    ours = table[criterion].optimal_curve + regret
    ax.plot(SIGMA, ours, label=f"regret_detector, {LABELS[criterion]}")
    ax.set(xlabel="true noise level σ", ylabel="probability of error")
    ax.legend()
