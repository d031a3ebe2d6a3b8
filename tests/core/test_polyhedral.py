"""Piecewise-linear fits against the primal linear program, written out for HiGHS."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import convexdet as cd
from convexdet._core.base.monitor import Monitor
from convexdet._core.polyhedral.fit import fit_polyhedral

HINGES = {
    "absolute": ((0.0, -1.0, 1.0),),
    "quantile": ((0.0, -0.03, 0.97),),
    "dead zone": ((-0.5, -1.0, 0.0), (0.5, 0.0, 1.0)),
    "minimax": None,
}


def objective(r, weights, hinges):
    if hinges is None:
        return np.max(weights * abs(r))
    return sum(weights @ np.maximum(left * (r - at), right * (r - at)) for at, left, right in hinges)


def best_objective(A, y, weights, hinges, bounds=(None, None)):
    n, p = A.shape
    X, ones = np.column_stack([A, np.ones(n)]), sparse.coo_array(np.ones((n, 1)))
    if hinges is None:
        lines, cost = [(0.0, -weights, 0), (0.0, weights, 0)], np.ones(1)
    else:
        lines = [(at, np.full(n, slope), h) for h, (at, *slopes) in enumerate(hinges) for slope in slopes]
        cost = np.tile(weights, len(hinges))
    rows = [
        sparse.hstack([-slope[:, None] * X, -(sparse.eye(n, len(cost), h * n) if hinges else ones)])
        for _, slope, h in lines
    ]
    result = linprog(
        np.r_[np.zeros(p + 1), cost],
        sparse.vstack(rows),
        np.concatenate([slope * (at - y) for at, slope, _ in lines]),
        bounds=[bounds] * p + [(None, None)] * (1 + len(cost)),
        method="highs-ipm",
    )
    return result.fun


def make(kind, n, rng):
    A, weights = rng.normal(size=(n, 4)), np.ones(n)
    noise = rng.standard_t(3, n)
    if kind == "rare categories":
        A[:, 2:] = 0.0
        A[[1, 7, 8], 2] = A[5, 3] = 1.0
    elif kind == "leverage":
        A = rng.standard_cauchy((n, 4))
    elif kind == "ties":
        A, noise = rng.integers(0, 3, (n, 4)).astype(float), rng.integers(-2, 3, n)
    elif kind == "mostly exact":
        noise *= rng.random(n) < 0.2
    elif kind == "dependent":
        A[:, 2] = A[:, 0] - 3 * A[:, 1] + 1
    elif kind == "weighted":
        weights = rng.lognormal(0, 2, n)
    elif kind == "sorted":
        A[:, 0].sort()
        noise *= np.exp(A[:, 0])
    return A, A @ [1.0, -2.0, 3.0, 1.0] + noise, weights


KINDS = ["plain", "rare categories", "leverage", "ties", "mostly exact", "dependent", "weighted", "sorted"]


@pytest.mark.parametrize("n", [40, 1500])
@pytest.mark.parametrize("loss", HINGES)
@pytest.mark.parametrize("kind", KINDS)
def test_reaches_the_optimum(kind, loss, n):
    A, y, weights = make(kind, n, np.random.default_rng(n))
    code, coef, intercept, r, dependent = fit_polyhedral(A, y, True, weights, HINGES[loss], Monitor())
    assert (code, dependent) == (0, (2,) if kind == "dependent" else ())
    assert r == pytest.approx(y - A @ coef - intercept, abs=1e-10)
    best = best_objective(A, y, weights, HINGES[loss])
    assert objective(r, weights, HINGES[loss]) == pytest.approx(best, rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("n", [40, 1500])
@pytest.mark.parametrize("loss", HINGES)
def test_bounds_hold_exactly(loss, n):
    A, y, weights = make("plain", n, np.random.default_rng(1))
    extra = np.tile(np.eye(4), (2, 1)), *np.repeat([[0, 1.5], [-np.inf, 0], [0, np.inf]], 4, axis=1)
    code, coef, _, r, _ = fit_polyhedral(A, y, True, None, HINGES[loss], Monitor(), extra)
    assert (code, coef.min(), coef.max()) == (0, 0.0, 1.5)
    best = best_objective(A, y, weights, HINGES[loss], (0, 1.5))
    assert objective(r, weights, HINGES[loss]) == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("n", [40, 1500])
def test_limits_that_no_fit_meets(n):
    A, y, _ = make("plain", n, np.random.default_rng(2))
    band = ((-0.1, -np.inf, 0.0), (0.1, 0.0, np.inf))
    assert fit_polyhedral(A, y, True, None, band, Monitor())[0] == 2


@pytest.mark.parametrize("n", [40, 20_000])
@pytest.mark.parametrize("loss", ["absolute", "minimax"])
@pytest.mark.parametrize("intercept", [True, False])
def test_units_and_offsets_change_nothing(intercept, loss, n):
    A, y, _ = make("plain", n, np.random.default_rng(3))
    A = np.round(A * 64) / 64  # so that the shift below is exact
    coef = fit_polyhedral(A, y, True, None, HINGES[loss], Monitor())[1]
    units = np.array([1.0, 1e-12, 1e12, 1e150])
    moved = (A + np.array([1.7e9, 0, 0, 0])) * units
    if not intercept:
        moved = np.column_stack([moved, np.full(n, 2.0)])
    again = fit_polyhedral(moved, 1e-9 * y, intercept, None, HINGES[loss], Monitor())[1]
    assert again[:4] * units * 1e9 == pytest.approx(coef, rel=1e-9)


@pytest.mark.parametrize("n", [41, 20_000])
def test_an_outlier_counts_by_its_sign_alone(n):
    A, y, _ = make("plain", n, np.random.default_rng(4))
    fits = []
    for outlier in (1e3, 1e9, 1e15, 1e30):
        y[[0, n // 2]] = outlier
        fits.append(fit_polyhedral(A, y, True, None, HINGES["absolute"], Monitor())[1])
    assert np.ptp(fits, axis=0).max() < 1e-10


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", HINGES)
def test_pivots_do_not_grow_with_the_rows(kind, loss):
    A, y, weights = make(kind, 50_000, np.random.default_rng(5))
    monitor = Monitor()
    assert fit_polyhedral(A, y, True, weights, HINGES[loss], monitor)[0] == 0
    assert monitor.iterations < 250


@pytest.mark.parametrize("seed", range(10))
def test_dependent_columns_under_one_sided_bounds(seed):
    A, y, weights = make("dependent", 60, np.random.default_rng(seed))
    lower = [-np.inf, -np.inf, 0.0, -np.inf]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.DependentColumnsWarning)
        fit = cd.fit_linear(A, y, cd.Laplace(), intercept=True, bounds=(lower, None))
    best = best_objective(A, y, weights, HINGES["absolute"])
    assert abs(y - A @ fit.coef - fit.intercept).sum() == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_uniform_approximation_of_a_smooth_function(order):
    """The polynomial of lower degree that is nearest to a Chebyshev polynomial is zero."""
    t = np.cos(np.linspace(0, np.pi, 20 * 1000 + 1))
    basis = np.polynomial.chebyshev.chebvander(t if order == "sorted" else t[np.argsort(np.sin(1e6 * t))], 20)
    fit = cd.fit_linear(basis[:, :20], basis[:, 20], cd.Uniform())
    assert fit.noise.scale == pytest.approx(1, abs=1e-9)
    assert fit.report.iterations < 250


@pytest.mark.parametrize("tau", [0.01, 0.99])
def test_extreme_quantiles_split_the_rows(tau):
    A, y, _ = make("plain", 50_000, np.random.default_rng(6))
    fit = cd.fit_linear(A, y, cd.Quantile(tau), intercept=True)
    assert np.sum(fit.residuals < -1e-9) <= tau * len(y) <= np.sum(fit.residuals < 1e-9)
    assert fit.report.factorizations < 10  # one for each program solved


def programs_for_heavy_tails(rng, freedom, shifted):
    """How many a fit takes, once it is shown to be optimal."""
    A = rng.standard_t(freedom, (40_000, 12))
    y = A @ rng.normal(0, 3, 12) + rng.standard_t(2, len(A))
    A[: int(shifted * len(A))] += 30
    fit = cd.fit_linear(A, y, cd.Laplace(), intercept=True)
    X, order = np.column_stack([A, np.ones(len(A))]), np.argsort(abs(fit.residuals))
    met, others = order[:13], order[13:]
    assert abs(fit.residuals[met]).max() < 1e-9
    assert abs(np.linalg.solve(X[met].T, np.sign(fit.residuals[others]) @ X[others])).max() <= 1
    return fit.report.factorizations


def test_heavy_tails_and_leverage_points_take_few_programs():
    """Rounding changes which rows are drawn, so that one fit's count varies with the compiler."""
    rng = np.random.default_rng(10)
    cases = [(freedom, shifted) for freedom in (1.5, 2) for shifted in (0, 0.01, 0.2)]
    assert np.mean([programs_for_heavy_tails(rng, *case) for case in 2 * cases]) <= 11


def test_many_rare_categories_take_few_programs():
    rng = np.random.default_rng(9)
    shares = 1 / np.arange(1, 41) ** 2
    groups = np.append(np.arange(40), rng.choice(40, 20_000, p=shares / shares.sum()))
    y = groups + rng.standard_t(2, len(groups))
    fit = cd.fit_linear(np.eye(40)[groups], y, cd.Laplace())
    medians = np.array([np.median(y[groups == group]) for group in range(40)])
    assert abs(fit.residuals).sum() == pytest.approx(abs(y - medians[groups]).sum(), rel=1e-12)
    assert fit.report.factorizations < 12


@pytest.mark.parametrize("n", [40, 1500])
def test_a_prior_chooses_among_dependent_columns(n):
    A, y, weights = make("dependent", n, np.random.default_rng(7))
    extra = np.eye(4), np.zeros(4), -np.ones(4), np.ones(4)
    code, coef, _, r, dependent = fit_polyhedral(A, y, True, None, HINGES["absolute"], Monitor(), extra)
    assert (code, dependent) == (0, (2,))
    rows = np.block([[A, np.ones((n, 1))], [np.eye(4, 5)]])
    best = -linprog(-np.append(y, np.zeros(4)), A_eq=rows.T, b_eq=np.zeros(5), bounds=(-1, 1)).fun
    assert weights @ abs(r) + abs(coef).sum() == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("noise", [cd.Laplace(1.0), cd.Uniform()])
def test_the_dual_residual_is_in_the_units_of_the_columns(noise):
    A, y, _ = make("plain", 200, np.random.default_rng(8))
    small, large = (cd.fit_linear(A * unit, y, noise).report.dual_residual for unit in (1.0, 2.0**40))
    assert 0 < small < 1e-12
    assert large == pytest.approx(2.0**40 * small)


@pytest.mark.parametrize("noise", [cd.Laplace(), cd.Uniform()])
def test_a_conflict_shows_on_a_sample(noise):
    A, y, _ = make("plain", 20_000, np.random.default_rng(10))
    with pytest.raises(cd.InfeasibleError) as caught:
        cd.fit_linear(A, y, noise, bounds=(0, 1), constraints=(np.ones(4), -2, -1), max_iter=100)
    assert set(caught.value.conflict) == {"bounds", "constraints"}


@pytest.mark.parametrize("position", [0.0, 1e-20, 1e20])
def test_a_bound_places_the_coefficient_of_an_empty_column(position):
    A, y, _ = make("plain", 1500, np.random.default_rng(11))
    free = fit_polyhedral(A, y, True, None, HINGES["absolute"], Monitor())[1]
    extra = np.eye(1, 5, 4), *np.array([[position], [-np.inf], [0.0]])
    code, coef, *_ = fit_polyhedral(
        np.pad(A, ((0, 0), (0, 1))), y, True, None, HINGES["absolute"], Monitor(), extra
    )
    assert code == 0 and coef[4] >= position
    assert coef[:4] == pytest.approx(free, rel=1e-9)
