"""Input as it really comes, and input that is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import convexdet as cd

RNG = np.random.default_rng(0)
A = RNG.integers(-5, 6, (20, 3)).astype(float)
Y = 1.0 * (RNG.random(20) < 0.5)


def read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


def split_entries(array):
    """Every entry stored twice, by halves, in reverse order and with 64-bit indices."""
    rows, columns = np.tile(np.indices(array.shape).reshape(2, -1)[:, ::-1], 2)
    return sparse.coo_array((array[rows, columns] / 2, (rows, columns)), shape=array.shape)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("fit", [cd.fit_linear, cd.fit_logistic, cd.fit_poisson])
def test_containers(fit):
    expected = fit(A, Y).coef
    for matrix, vector in [
        (A.tolist(), Y.tolist()),
        (A.astype(np.int8), Y.astype(bool)),
        (A.astype(np.float32), Y[:, None]),
        (np.asfortranarray(A), np.repeat(Y, 2)[::2]),
        (read_only(A), read_only(Y)),
        (np.matrix(A), np.matrix(Y).T),
        (pd.DataFrame(A).astype("Int64"), pd.Series(Y).astype("boolean")),
        (split_entries(A), Y),
    ]:
        np.testing.assert_allclose(fit(matrix, vector).coef, expected, atol=1e-9)


def test_ways_to_write_limits():
    rows = np.array([[1.0, 1, 0], [0, 1, 1], [1, 0, 1]])
    expected = cd.fit_linear(
        A, Y, bounds=(np.zeros(3), np.full(3, np.inf)), constraints=(rows, np.ones(3), np.inf)
    ).coef
    for bounds, constraints in [
        ((0, None), (rows.tolist(), 1, None)),
        (optimize.Bounds(0), optimize.LinearConstraint(rows, 1)),
        ([[0, 0, 0], [None] * 3], [optimize.LinearConstraint(row, 1) for row in rows]),
        ((0.0, np.inf), [(row, 1, None) for row in rows]),
        (np.array([0, np.inf]), (sparse.csr_array(rows), [1, 1, 1], None)),
    ]:
        np.testing.assert_allclose(cd.fit_linear(A, Y, bounds=bounds, constraints=constraints).coef, expected)


@pytest.mark.parametrize(
    "noise", [cd.Gaussian(), cd.Laplace(), cd.Uniform(), cd.Huber(), cd.LogBarrier(9)], ids=repr
)
def test_the_smallest_problems(noise):
    assert cd.fit_linear([[2.0]], [3.0], noise).coef == pytest.approx(1.5)
    assert cd.fit_linear(np.empty((3, 0)), [1, 2, 3], noise, intercept=True).intercept == pytest.approx(2)
    assert cd.fit_linear(A, np.zeros(20), noise).coef == pytest.approx(0)
    assert cd.fit_linear(A, Y, noise, bounds=(0.1, 0.1)).coef.tolist() == [0.1] * 3
    for intercept in (False, True):
        with pytest.warns(cd.DependentColumnsWarning):
            assert cd.fit_linear(A[:1], [4], noise, intercept=intercept).predict(A[0]) == pytest.approx(4)


def with_entry(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.fit_linear(with_entry(A, (4, 1), np.nan), Y), r"A\[4, 1\] is nan"),
        (lambda: cd.fit_logistic(sparse.csr_array(with_entry(A, (4, 1), np.inf)), Y), r"U\[4, 1\] is inf"),
        (lambda: cd.fit_logistic(A, with_entry(Y, 3, -1)), r"labels 0 and 1, but y\[3\] is -1"),
        (lambda: cd.fit_logistic(A, with_entry(Y, 3, 0.5)), r"y\[3\] is 0.5"),
        (lambda: cd.fit_poisson(A, with_entry(Y, 7, -1)), r"y\[7\] is -1"),
        (lambda: cd.fit_poisson(A, with_entry(Y, 7, np.nan)), r"y\[7\] is nan"),
        (lambda: cd.fit_poisson(A, Y, exposure=with_entry(Y + 1, 2, 0)), r"exposure\[2\] is 0"),
        (lambda: cd.fit_poisson(A, Y, link="sqrt"), "link"),
        (lambda: cd.fit_linear(A, Y[1:]), "y must have 20 entries"),
        (lambda: cd.fit_linear(A[:0], Y[:0]), "at least one row"),
        (lambda: cd.fit_linear(A[:, :0], Y), "at least one column"),
        (lambda: cd.fit_linear(A[None], Y), "A must be a matrix"),
        (lambda: cd.fit_linear(A + 0j, Y), "complex"),
        (lambda: cd.fit_linear(A, np.ma.masked_equal(Y, 1)), "masked"),
        (lambda: cd.fit_linear(pd.DataFrame(A), pd.Series(Y)[::-1]), "indexes of A and y"),
        (lambda: cd.prepare_linear(pd.DataFrame(A)).fit(pd.Series(Y)[::-1]), "indexes of A and y"),
        (lambda: cd.fit_linear(A, Y, weights=with_entry(Y, 5, -1)), r"weights\[5\]"),
        (lambda: cd.fit_linear(A, Y, weights=0 * Y), "all zero"),
        (lambda: cd.fit_linear(A, Y, "laplace"), "noise must be a density"),
        (lambda: cd.fit_linear(A, Y, cd.Laplace), r"such as Laplace\(\)"),
        (lambda: cd.fit_linear(A, Y, cd.Laplace([1, 2])), "noise's scale must have 20"),
        (lambda: cd.fit_linear(A, Y, prior=cd.Laplace(1.0)), "noise Gaussian.. needs a scale"),
        (lambda: cd.fit_linear(A, Y, cd.Gaussian(1.0), prior=cd.Laplace()), "prior Laplace.. needs a scale"),
        (lambda: cd.fit_logistic(A, Y, prior=cd.Gaussian()), "needs a scale"),
        (lambda: cd.fit_exact(A, Y, cd.Huber()), "needs a scale"),
        (lambda: cd.fit_linear(A, Y, cd.Gaussian(cov=np.eye(20)), weights=Y), "correlated"),
        (lambda: cd.fit_linear(A, Y, bounds=(1, 0)), r"bounds: lower\[0\]"),
        (lambda: cd.fit_linear(A, Y, bounds=(np.nan, 0)), "bounds: lower"),
        (lambda: cd.fit_linear(A, Y, bounds=[(0, 1)] * 3), "bounds must be"),
        (lambda: cd.fit_linear(A[:, :2], Y, bounds=[(0, 1), (2, 3)]), "ambiguous"),
        (lambda: cd.fit_linear(A, Y, constraints=([[1, 1]], 0, 1)), "C must have 3 columns"),
        (lambda: cd.fit_linear(A, Y, constraints=([[1, 1, 1]], 0)), "constraints must be"),
        (lambda: cd.fit_linear(A, Y).predict(A[:, :2]), "X must have 3 columns"),
        (lambda: cd.fit_linear(A, Y).conf_int(95), "level"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


FRAME = pd.DataFrame(A, columns=list("abc"))
BACKWARD = pd.Series([1.0, 2.0, 3.0], index=list("cba"))


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("bounds: upper", {"bounds": (None, BACKWARD)}),
        ("constraints: C", {"constraints": (BACKWARD, 0, 1)}),
        ("constraints: C", {"constraints": (BACKWARD.to_frame().T, 0, 1)}),
        ("prior's scale", {"prior": cd.Laplace(BACKWARD)}),
        ("prior's loc", {"prior": cd.Laplace(1.0, loc=BACKWARD)}),
        ("prior's cov", {"prior": cd.Gaussian(cov=FRAME.cov().iloc[::-1, ::-1])}),
    ],
)
def test_coefficients_labelled_in_another_order(name, known):
    with pytest.raises(ValueError, match=f"{name} and the data list the variables in different orders"):
        cd.fit_logistic(FRAME, Y, **known)
    assert cd.fit_logistic(FRAME[list("cba")], Y, **known).names == tuple("cba")


def test_noise_labelled_in_another_order():
    noise = cd.Gaussian(pd.Series(np.arange(1.0, 21))[::-1])
    with pytest.raises(ValueError, match="indexes of A and scale disagree"):
        cd.fit_linear(FRAME, Y, noise)
    with pytest.raises(ValueError, match="indexes of scale and y disagree"):
        cd.prepare_linear(A, noise).fit(pd.Series(Y))
