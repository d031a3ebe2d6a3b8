"""Finding the best of a list of designs, against a list of truths."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convexdet._inputs import FloatArray
from convexdet.regret.criteria import Criterion, Worst
from convexdet.regret.study import BLOCK, Study, Truths


class Choice(NamedTuple):
    """A design, by its place in the list. Of two, the better sorts first, and of equals the earlier."""

    value: float
    place: int
    costs: FloatArray


def best_design(study: Study, designs: FloatArray, truths: Truths, criterion: Criterion) -> Choice:
    """The first of the designs with the least value of the criterion."""
    if isinstance(criterion, Worst) and (study.is_costly or len(designs) * len(truths.points) > BLOCK):
        return _alternate(study, designs, truths, criterion)
    return sweep(study, designs, truths, [criterion])[0]


def sweep(study: Study, designs: FloatArray, truths: Truths, criteria: Sequence[Criterion]) -> list[Choice]:
    """The best design by each criterion, from one pass over every design and truth."""
    choices: dict[int, Choice] = {}
    study.step(None, np.inf, 1.0)
    for rows, block in study.blocks(designs, truths):
        for k, criterion in enumerate(criteria):
            values = criterion(block)
            row = int(values.argmin())
            if k not in choices or values[row] < choices[k].value:
                choices[k] = Choice(float(values[row]), rows.start + row, block.costs[row].copy())
        if rows.stop < len(designs):
            study.step(designs[choices[0].place], choices[0].value, 1 - rows.stop / len(designs))
    return list(choices.values())


def _alternate(study: Study, designs: FloatArray, truths: Truths, criterion: Worst) -> Choice:
    """Alternate between the best design against the truths found so far, and that design's worst truth.

    Each design's worst value over those truths is a lower bound, so a design whose bound is the least and is
    attained is the best. Designs whose bound passes an attained value drop out.
    """
    bounds, is_exact = np.full(len(designs), -np.inf), np.zeros(len(designs), dtype=bool)
    alive, place = np.arange(len(designs)), len(designs) // 2
    best = None
    study.step(None, np.inf, 1.0)
    while True:
        costs = study.costs(designs[place], truths).copy()
        curve = criterion.curve(costs, truths.optimal)
        worst = int(curve.argmax())
        tried = Choice(float(curve[worst]), place, costs)
        best = tried if best is None else min(best, tried)
        bounds[place], is_exact[place] = tried.value, True
        untried = alive[~is_exact[alive]]
        for rows, block in study.blocks(designs[untried], truths.at([worst])):
            bounds[untried[rows]] = np.maximum(bounds[untried[rows]], criterion(block))
        alive = alive[bounds[alive] <= best.value]
        place = int(alive[bounds[alive].argmin()])
        if is_exact[place]:
            return best
        study.step(designs[best.place], best.value, len(alive) / len(designs))
