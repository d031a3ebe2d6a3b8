import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import convexdet as cd
from tests.lp.checks import assert_same_model
from tests.lp.problems import draw

MIX = {
    "c": [3, 2],
    "A": [[1, 1], [1, 3]],
    "row_lower": None,
    "row_upper": [4, 9],
    "lower": 0,
    "upper": [3, None],
}


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_maximum_is_reported_in_its_own_sense(container):
    result = cd.LinearProgram(**MIX | {"A": container(MIX["A"])}, offset=5, maximize=True).solve()
    assert (result.status, result.fun, result.certificate) == (cd.Status.OPTIMAL, pytest.approx(16), None)
    assert_allclose([result.x, result.row_values], [[3, 1], [4, 6]])
    assert_allclose([result.row_duals, result.reduced_costs], [[2, 0], [1, 0]], atol=1e-14)
    assert_array_equal(result.basis, [2, 0, 2, 0])


@pytest.mark.parametrize("sign", [1, -1])
def test_results_without_an_optimum(sign):
    infeasible = cd.LinearProgram([1, 1], [[1, 1]], 3, None, 0, 1, maximize=sign < 0).solve()
    assert (infeasible.status, infeasible.fun, infeasible.x) == (cd.Status.INFEASIBLE, sign * np.inf, None)
    assert infeasible.certificate[0] > 0
    unbounded = cd.LinearProgram([-sign, 0], [[1, -1]], 0, 0, 0, None, maximize=sign < 0).solve()
    assert (unbounded.status, unbounded.fun, unbounded.row_duals) == (
        cd.Status.UNBOUNDED,
        -sign * np.inf,
        None,
    )
    assert unbounded.certificate[0] == pytest.approx(unbounded.certificate[1])


@pytest.mark.parametrize("container", [np.array, sparse.csc_array])
@pytest.mark.parametrize("vertex", [True, False])
def test_empty_models(container, vertex):
    def solve(c, shape, row_lower):
        return cd.LinearProgram(c, container(np.zeros(shape)), row_lower, None, -1, 2, 7).solve(vertex)

    assert solve([1, -1], (0, 2), None).fun == pytest.approx(4)
    assert solve([], (0, 0), None).fun == solve([], (2, 0), 0).fun == 7
    assert solve([], (2, 0), [0, 1]).status == cd.Status.INFEASIBLE


def test_the_model_keeps_its_own_copies():
    problem = draw("optimal", 3)
    lp = problem.model()
    before = lp.solve().fun
    for array in problem:
        array[:] = 0
    assert lp.solve().fun == before
    assert_same_model(lp, draw("optimal", 3).model())


@pytest.mark.parametrize("as_sparse", [False, True])
def test_models_and_results_are_picklable_and_immutable(as_sparse):
    lp = draw("optimal", 4).model(as_sparse, offset=1.5, name="plan")
    result = lp.solve()
    lp_copy, result_copy = pickle.loads(pickle.dumps((lp, result)))
    assert_same_model(lp_copy, lp)
    assert_array_equal(result_copy.row_duals, result.row_duals)
    assert (lp_copy.name, result_copy.report) == ("plan", result.report)
    assert not any(array.flags.writeable for array in (lp.c, lp.lower, result.x, result_copy.row_duals))
    with pytest.raises(AttributeError, match="immutable"):
        lp.offset = 0
    assert "'plan': minimize" in repr(lp)
    assert "successfully" in repr(result)


def test_a_frame_names_the_rows_and_variables():
    lp = cd.LinearProgram(**MIX | {"A": pd.DataFrame(MIX["A"], ["wood", "hours"], ["desk", "chair"])})
    assert (lp.row_names, lp.column_names) == (("wood", "hours"), ("desk", "chair"))


def test_unsorted_duplicate_and_wide_sparse_indices():
    A = sparse.csc_array(([1, 0.5, 0.5, 3, 1], np.int64([1, 0, 0, 1, 0]), np.int64([0, 3, 5])), (2, 2))
    assert_same_model(cd.LinearProgram(**MIX | {"A": A}), cd.LinearProgram(**MIX))
    assert A.nnz == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": [1, 2, 3]}, "A must have a column for each of the 3"),
        ({"A": [[1, np.nan], [0, 1]]}, r"A\[0, 1\] is nan"),
        ({"row_lower": [5, 0]}, r"row_lower\[0\] = 5.0 is above row_upper\[0\] = 4.0"),
        ({"row_upper": [1, 2, 3]}, "row_upper must have 2 entries"),
        ({"lower": np.array([0, np.nan])}, r"lower\[1\] is nan"),
        ({"lower": 4}, r"lower\[0\] = 4.0 is above upper\[0\]"),
        ({"offset": np.inf}, "offset must be finite"),
        ({"row_names": ["one"]}, "row_names must have 2 entries"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        cd.LinearProgram(**MIX | change)


def test_limits_give_a_status_and_callback_errors_pass():
    lp = cd.LinearProgram(**MIX, maximize=True)
    assert lp.solve(max_iter=0).message == "The solve stopped early: max_iter was reached."
    assert lp.solve(time_limit=0).status == cd.Status.LIMIT
    with pytest.raises(ZeroDivisionError):
        lp.solve(callback=lambda progress: 1 / 0)
    with pytest.raises(TypeError, match="maxiter"):
        lp.solve(maxiter=3)
