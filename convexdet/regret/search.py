"""Finding the best of a list of designs, against a list of truths."""

from collections.abc import Sequence

import numpy as np

from convexdet._inputs import FloatArray
from convexdet.regret.criteria import Criterion, Worst
from convexdet.regret.study import BLOCK, Study, Truths

Choice = tuple[int, FloatArray, FloatArray]  # a design's index, its costs and its regrets


def best_design(study: Study, designs: FloatArray, truths: Truths, criterion: Criterion) -> Choice:
    """The first of the designs with the least value of the criterion."""
    if isinstance(criterion, Worst) and (study.is_costly or len(designs) * len(truths.points) > BLOCK):
        return _alternate(study, designs, truths, criterion)
    return sweep(study, designs, truths, [criterion])[0]


def sweep(study: Study, designs: FloatArray, truths: Truths, criteria: Sequence[Criterion]) -> list[Choice]:
    """The best design by each criterion, from one pass over every design and truth."""
    least, choices = [np.inf] * len(criteria), {}
    study.step(None, np.inf, 1.0)
    for rows, costs, regrets in study.blocks(designs, truths):
        for place, criterion in enumerate(criteria):
            values = criterion(costs, regrets)
            row = int(values.argmin())
            if values[row] < least[place] or place not in choices:
                least[place] = values[row]
                choices[place] = (rows.start + row, costs[row].copy(), regrets[row].copy())
        if rows.stop < len(designs):
            study.step(designs[choices[0][0]], least[0], 1 - rows.stop / len(designs))
    return list(choices.values())


def _alternate(study: Study, designs: FloatArray, truths: Truths, criterion: Worst) -> Choice:
    """Alternate between the best design against the truths found so far, and that design's worst truth.

    Each design's worst value over those truths is a lower bound, so a design whose bound is the least and is
    attained is the best. Designs whose bound passes an attained value drop out.
    """
    bounds, is_exact = np.full(len(designs), -np.inf), np.zeros(len(designs), dtype=bool)
    alive, index, best, least = np.arange(len(designs)), len(designs) // 2, None, np.inf
    while not is_exact[index]:
        study.step(None if best is None else designs[best[0]], least, len(alive) / len(designs))
        costs, regrets = study.curves(designs[index], truths)
        curve = criterion.curves(costs, regrets)
        worst = int(curve.argmax())
        bounds[index], is_exact[index] = curve[worst], True
        if best is None or (curve[worst], index) < (least, best[0]):
            best, least = (index, costs, regrets), curve[worst]
        open_designs = alive[~is_exact[alive]]
        for rows, *block in study.blocks(designs[open_designs], truths.at([worst])):
            bounds[open_designs[rows]] = np.maximum(bounds[open_designs[rows]], criterion(*block))
        alive = alive[bounds[alive] <= least]
        index = int(alive[bounds[alive].argmin()])
    assert best is not None
    return best
