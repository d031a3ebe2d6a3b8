import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import convexdet as cd
from tests.lp.checks import assert_farkas, assert_feasible
from tests.lp.problems import FAMILIES, Problem, draw
from tests.support import expected_objective, hard_cases

PLAN = {
    "c": np.array([-3.0, -2, 1]),
    "A_ub": np.array([[2.0, 1, 0], [1, 1, -1]]),
    "b_ub": np.array([10.0, 5]),
    "A_eq": np.array([[1.0, 0, 1]]),
    "b_eq": np.array([4.0]),
}
BEST = [4, 1, 0]


def scipy_arguments(problem):
    equal = problem.row_lower == problem.row_upper
    A, b = np.vstack([problem.A, -problem.A]), np.append(problem.row_upper, -problem.row_lower)
    kept = np.isfinite(b) & ~np.tile(equal, 2)
    bounds = np.column_stack([problem.lower, problem.upper])
    return problem.c, A[kept], b[kept], problem.A[equal], problem.row_lower[equal], bounds


def as_problem(c, A_ub=(), b_ub=(), A_eq=(), b_eq=(), bounds=(0, None)):
    A = np.vstack([np.reshape(part, (-1, len(c))) for part in (A_ub, A_eq)])
    pairs = np.broadcast_to(np.array(bounds, float), (len(c), 2))
    limits = np.append(np.full(len(b_ub), -np.inf), b_eq), np.append(b_ub, b_eq)
    return Problem(np.array(c), A, *limits, *np.where(np.isnan(pairs), [-np.inf, np.inf], pairs).T)


@pytest.mark.parametrize("family", FAMILIES)
def test_random_problems_agree_with_highs(family):
    for seed in range(20):
        arguments = scipy_arguments(draw(family, seed))
        # HiGHS's presolve does not tell infeasible from unbounded.
        ours, theirs = cd.linprog(*arguments), optimize.linprog(*arguments, options={"presolve": False})
        if theirs.status == 4:  # the HiGHS of SciPy 1.11 gives up on some
            continue
        assert ours.status == theirs.status
        if ours.success:
            assert ours.fun == pytest.approx(theirs.fun, abs=1e-7)
        elif ours.status == 2:
            assert_farkas(as_problem(*arguments), ours.certificate)


@hard_cases("lp")
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_hard_cases(case, container):
    data = {name: container(value) if name[0] == "A" else value for name, value in case["data"].items()}
    result = cd.linprog(**data)
    assert result.status.name.lower() == case["expect"]["status"]
    if result.success:
        assert np.dot(data["c"], result.x) == expected_objective(case)
        assert_feasible(as_problem(**case["data"]), result.x, 1e-9)


def test_every_field_matches_scipys():
    arguments = PLAN | {"c": [-3.5, -2, 1], "b_ub": [10, 5.5], "bounds": [(0, 3.5), (None, 9), (0.25, None)]}
    ours, theirs = cd.linprog(**arguments), optimize.linprog(**arguments)
    assert set(theirs) <= set(ours)
    for name in ("x", "fun", "slack", "con", "status", "success"):
        assert_allclose(ours[name], theirs[name], atol=1e-12)
    for name in ("ineqlin", "eqlin", "lower", "upper"):
        assert_allclose(ours[name].marginals, theirs[name].marginals, atol=1e-12)
        assert_allclose(getattr(ours, name)["residual"], theirs[name].residual, atol=1e-12)


@pytest.mark.parametrize(
    "view",
    [
        dict,
        copy.copy,
        copy.deepcopy,
        lambda result: {**result},
        lambda result: result | {},
        lambda result: {} | result,
        lambda result: result.copy(),
        lambda result: pickle.loads(pickle.dumps(result)),
        lambda result: json.loads(json.dumps(result, default=np.ndarray.tolist)),
    ],
)
def test_the_result_is_a_whole_dictionary_however_it_is_used(view):
    fields = view(cd.linprog(**PLAN))
    assert_allclose(fields["slack"], [1, 0])
    assert not [name for name in fields if name.startswith("_")]


def test_the_result_is_mutable_and_owns_its_data():
    arguments = copy.deepcopy(PLAN)
    result = cd.linprog(**arguments)
    result.con, result.x[:], arguments["b_ub"][:] = "mine", 0, 0
    assert_allclose(result.slack, [1, 0])
    assert result["con"] == "mine"
    assert "marginals" in repr(result)
    assert not hasattr(result, "missing")


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: a.astype(int),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(">f8"),
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: a.reshape(len(a), -1),
        lambda a: np.ma.array(a),
        lambda a: a.view(np.matrix),
        lambda a: (pd.DataFrame if a.ndim == 2 else pd.Series)(a).astype("Int64"),
        lambda a: sparse.coo_matrix(a) if a.ndim == 2 else a,
        lambda a: sparse.csr_array(a.astype(np.int8)) if a.ndim == 2 else a,
        lambda a: (sparse.csc_matrix if len(a) == 1 else sparse.csr_array)(a) if a.ndim == 2 else a,
        lambda a: (sparse.csr_matrix if len(a) == 1 else sparse.csc_array)(a) if a.ndim == 2 else a,
        lambda a: sparse.lil_array(a) if a.shape == (1, 3) else a,
    ],
)
def test_input_as_it_comes(form):
    assert_allclose(cd.linprog(**{name: form(value) for name, value in PLAN.items()}).x, BEST)


@pytest.mark.parametrize(
    "bounds",
    [
        None,
        [],
        [[]],
        [0, np.inf],
        [(0, None)],
        [[0], [None]],
        (np.int64(0), None),
        [(0, None)] * 3,
        np.array([0, np.inf]),
        np.array([(0, None)] * 3),
        np.array([(0, None)] * 3, float),
        list(np.array([[0, 9]] * 3)),
        optimize.Bounds(0, np.inf),
    ],
)
def test_every_spelling_of_bounds(bounds):
    assert_allclose(cd.linprog(**PLAN, bounds=bounds).x, BEST)


def test_two_arrays_are_two_pairs_as_in_scipy():
    assert_array_equal(cd.linprog([1, 1], bounds=(np.array([1.0, 2]), np.array([3.0, 4]))).x, [1, 3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": [1, np.nan, 0]}, r"c\[1\] is nan"),
        ({"c": []}, "c must have at least one"),
        ({"c": [1j, 0, 0]}, "c must be real"),
        ({"A_ub": np.array([[1, 2, 3], [4, 5, np.inf]])}, r"A_ub\[1, 2\] is inf"),
        ({"A_eq": sparse.csr_array([[0, np.nan, 0]])}, r"A_eq\[0, 1\] is nan"),
        ({"A_ub": PLAN["A_ub"].T}, "A_ub must have a column for each of the 3"),
        ({"A_ub": sparse.csr_array(PLAN["A_eq"]), "A_eq": sparse.csr_array(PLAN["A_ub"])}, "b_ub must have"),
        ({"A_ub": None, "b_ub": None, "A_eq": sparse.csr_array([[1j, 0, 0]])}, "A_eq must be real"),
        ({"b_ub": None}, "b_ub must have an entry for each of the 2 rows"),
        ({"A_eq": None}, "b_eq must have an entry for each of the 0 rows"),
        ({"b_eq": "four"}, "b_eq must hold real numbers"),
        ({"b_ub": np.ma.array([1, 2], mask=[0, 1])}, "b_ub has masked values"),
        ({"bounds": np.zeros((2, 3))}, "bounds .* transpose it"),
        ({"bounds": [(0, 1), (0, 1), (0,)]}, "bounds must be pairs"),
        ({"x0": [1, 2]}, "x0 must have 3 entries"),
        ({"integrality": [0, 1, 0]}, r"integrality\[1\]"),
        ({"method": "newton"}, "method must be one of"),
        ({"A_ub": pd.DataFrame(PLAN["A_ub"]), "b_ub": pd.Series([5, 10], [1, 0])}, "A_ub and b_ub disagree"),
        (
            {"c": pd.Series(PLAN["c"], list("xyz")), "A_eq": pd.DataFrame(PLAN["A_eq"], columns=list("zyx"))},
            "c and A_eq label the variables differently",
        ),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        cd.linprog(**PLAN | change)


def test_crossed_bounds_are_infeasible_and_named():
    result = cd.linprog(**PLAN, bounds=[(0, 1), (3, 2), (0, 1)])
    assert (result.status, result.x, result.slack, result.lower.marginals) == (2, None, None, None)
    assert "bounds[1] = (3.0, 2.0)" in result.message


def test_options_and_callback(capsys):
    seen = []
    options = {"disp": True, "presolve": False, "dual_feasibility_tolerance": 1e-9, "maxiter": None}
    result = cd.linprog(
        **PLAN, method="HiGHS-ds", callback=seen.append, options=options, x0=BEST, integrality=0
    )
    assert [figures.nit for figures in seen] == list(range(result.nit)) != []
    assert "objective" in capsys.readouterr().out
    assert "callback" in cd.linprog(**PLAN, callback=lambda figures: True).message
    assert cd.linprog(**PLAN, options={"time_limit": 0}).status == 1
    for options in ({"spam": 1}, {"maxiter": -1}, {"tol": "small"}):
        with pytest.warns(optimize.OptimizeWarning, match=next(iter(options))) as caught:
            assert cd.linprog(**PLAN, options=options).success
        assert caught[0].filename == __file__


def test_a_small_solve_imports_no_scipy():
    script = (
        "import sys, convexdet; convexdet.linprog([-1, -2], [[1, 3], [2, 1]], [4, 3]); print(*sys.modules)"
    )
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_coordinates_may_be_unsorted_repeated_or_zero():
    row, column = [1, 0, 1, 0, 1], [2, 0, 0, 1, 1]
    for values, extra in [([3, 1, 2, 1, 0], []), ([1, 1, 2, 1, 0, 2], [(1, 2)])]:
        places = np.transpose([*zip(row, column, strict=True), *extra])
        result = cd.linprog([1, 2, 1], A_eq=sparse.coo_array((values, places)), b_eq=[1, 8])
        assert result.x == pytest.approx([1, 0, 2])
