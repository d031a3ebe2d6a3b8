"""The paper's appendix A: a test whose prior probability is unknown."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.stats import laplace, norm

from convexdet import globally_robust, unknown_prior_cost
from convexdet.demo._items import Figure, Item, Table, Value

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.axes import Axes

    from convexdet.regret import RobustDesign, UnknownPriorCost

MODELS = (norm(0, 1), norm(1.5, 1))
LOSS = [[0.0, 1.0], [1.0, 0.35]]  # unequal costs of the right decisions set minimax and GRM apart
PRIORS = np.linspace(0, 1, 201)


def run() -> Iterator[Item]:
    yield f"H0: N(0, 1) against H1: N(1.5, 1), with the loss {LOSS}. Each test's cost is a tangent."
    cost = unknown_prior_cost(MODELS, LOSS)
    minimax, grm = (globally_robust(cost, bounds=(0, 1), criterion=name) for name in ("minimax", "grm"))
    yield Table("The minimax tangent is level", _tangent(minimax))
    yield Table("The GRM tangent has d1 = d2", _tangent(grm))
    chosen = globally_robust(cost, PRIORS, designs=[0.3])
    yield Figure(
        "paper_A1", "Figure A1: the least cost, and one test's tangent", partial(_draw, chosen, "test")
    )
    yield Figure("paper_A2", "Figure A2: the minimax tangent", partial(_draw, minimax, "minimax"))
    yield Figure("paper_A3", "Figure A3: two problems with one minimax tangent", _draw_shared_tangent)
    yield Figure("paper_A4", "Figure A4: two problems whose minimax test is trivial", _draw_trivial_minimax)
    yield Figure("paper_A5", "Figure A5: the GRM tangent, with d₁ = d₂", partial(_draw_regrets, minimax, grm))


def _tangent(result: RobustDesign) -> list[Value]:
    return [
        Value("touches at P1", result.design),
        Value("cost at P1 = 0", result.cost_curve[0]),
        Value("cost at P1 = 1", result.cost_curve[-1]),
        Value("d1, the regret at P1 = 0", result.regret[0]),
        Value("d2, the regret at P1 = 1", result.regret[-1]),
    ]


def _draw(result: RobustDesign, name: str, ax: Axes) -> None:
    result.plot(ax)
    ax.lines[1].set_label(f"{name}, for P₁ = {result.design:.3g}")
    _label(ax)


def _draw_regrets(minimax: RobustDesign, grm: RobustDesign, ax: Axes) -> None:
    from convexdet._plots import cost_curves

    cost_curves([minimax, grm], ax)
    for end, name, side in ((0, " d₁", "left"), (-1, "d₂ ", "right")):
        prior, least, cost = grm.grid[end], grm.optimal_curve[end], grm.cost_curve[end]
        ax.annotate("", (prior, least), (prior, cost), arrowprops={"arrowstyle": "<->"})
        ax.text(prior, least + 0.75 * (cost - least), name, ha=side)
    _label(ax)


def _draw_shared_tangent(ax: Axes) -> None:
    shift = -2 * np.log(2 * norm.sf(0.75))  # at which the Laplace pair errs as often as the Gaussian pair
    pairs = {"Gaussian noise": MODELS, "Laplace noise": (laplace(0), laplace(shift))}
    _draw_problems({name: unknown_prior_cost(pair) for name, pair in pairs.items()}, 0.5, ax)


def _draw_trivial_minimax(ax: Axes) -> None:
    loss = [[1.0, 0.9], [2.0, 0.0]]
    pairs = {f"signal {mean:g}": (norm(0), norm(mean)) for mean in (0.5, 2)}
    _draw_problems({name: unknown_prior_cost(pair, loss) for name, pair in pairs.items()}, 0.0, ax)


def _draw_problems(costs: dict[str, UnknownPriorCost], least_favorable: float, ax: Axes) -> None:
    for name, cost in costs.items():
        ax.plot(PRIORS, cost(PRIORS, PRIORS), label=f"least cost, {name}")
    ax.plot(PRIORS, cost(least_favorable, PRIORS), "k--", label=f"minimax, for P₁ = {least_favorable:g}")
    _label(ax)


def _label(ax: Axes) -> None:
    ax.set(xlabel="true prior P₁", ylabel="cost")
    ax.legend()
