"""With ``vertex=True`` every solve ends on a primal and dual feasible basis.

CONVEXDET_ALL_FILES=1 takes in the large Netlib and Kennington files, which need a minute or two.
"""

import csv
import os

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import splu

import convexdet as cd
from tests.lp.checks import assert_proved
from tests.lp.problems import optimal
from tests.support import PUBLIC_DATA, needs_public_data

MOST_NONZEROS = np.inf if os.environ.get("CONVEXDET_ALL_FILES") else 12_000


def public_files():
    if not PUBLIC_DATA.is_dir():
        return []
    rows = csv.DictReader((PUBLIC_DATA / "lp" / "reference.csv").read_text().splitlines())
    return [
        pytest.param(row, id=row["name"])
        for row in rows
        if row["set"] in ("netlib", "kennington") and int(row["nnz"]) <= MOST_NONZEROS
    ]


@needs_public_data
@pytest.mark.parametrize("file", public_files())
def test_public_files_end_on_a_basis(file):
    lp = cd.read_mps(PUBLIC_DATA / "lp" / file["set"] / f"{file['name']}.mps.gz")
    result = lp.solve()
    assert result.fun == pytest.approx(float(file["objective"]), rel=1e-8)
    assert_proved(lp, result)
    whole = sparse.hstack([lp.A, -sparse.identity(lp.shape[0])], format="csc")
    basic, value = result.basis == 0, np.concatenate([result.x, result.row_values])
    from_basis = splu(whole[:, basic]).solve(-(whole[:, ~basic] @ value[~basic]))
    assert abs(from_basis - value[basic]).max() <= 1e-6 * abs(value).max()


@pytest.mark.parametrize("levels", [1, 3, 100])
def test_an_assignment_with_tied_costs_is_integral(levels):
    size = 300
    cost = np.random.default_rng(levels).integers(levels, size=(size, size)) + 1.0
    ones, identity = np.ones((1, size)), sparse.identity(size)
    A = sparse.vstack([sparse.kron(identity, ones), sparse.kron(ones, identity)])
    result = cd.linprog(cost.ravel(), A_eq=A, b_eq=np.ones(2 * size))
    assert abs(result.x - result.x.round()).max() <= 1e-9
    assert (A @ result.x.round() == 1).all()
    assert result.fun == pytest.approx(cost[linear_sum_assignment(cost)].sum(), abs=1e-9)


def test_moments_that_only_one_distribution_has():
    """Three atoms and twelve moments: the optimal basis is degenerate, and its multipliers are huge.

    The atoms lie apart: where two nearly coincide, residuals of 1e-9 move the optimum in its first digit.
    """
    errors = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        points, cost, atoms = rng.random(100), rng.random(100), np.zeros(100)
        points[:3] = [0.1, 0.45, 0.8] + 0.15 * points[:3]
        A = points ** np.arange(12)[:, None]
        atoms[:3] = rng.random(3)
        result = cd.linprog(cost, A_eq=A, b_eq=A @ atoms)
        assert result.success and abs(result.con).max() <= 1e-7
        errors.append(abs(result.fun / (cost @ atoms) - 1))
    assert np.quantile(errors, 0.9) <= 1e-6 and max(errors) <= 1e-4


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("shape", [(90, 200), (200, 90), (120, 120)])
def test_crossover_from_the_middle_of_large_optimal_faces(shape, as_sparse):
    for seed in range(4):
        problem, x = optimal(np.random.default_rng(seed), *shape, tight=0.6, zeros=0.5)
        result = problem.model(as_sparse).solve()
        assert_proved(problem, result)
        assert result.fun == pytest.approx(problem.c @ x)
