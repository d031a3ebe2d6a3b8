"""Likelihoods with no maximizer, limits that conflict, and solves that are stopped."""

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from convexdet.estimation._model import Estimate
from convexdet.estimation._smooth import SmoothSolver
from tests.estimation.checks import assert_optimal_outcomes, log_cosh, regressors


def labelled(rng, rows, columns):
    U = regressors(rng, rows, columns)
    return U, 1.0 * (rng.logistic(size=rows) < U[:, 0])


def margins(error, U):
    return U @ error.direction[:-1] + error.direction[-1]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [30, 20_000])
@pytest.mark.parametrize("kind", ["complete", "flag", "reference group", "ties"])
def test_separation(kind, rows, store):
    rng = np.random.default_rng(rows)
    U, y = labelled(rng, rows, 4)
    if kind == "complete":
        y = 1.0 * (U[:, 2] > 0.3)
    elif kind == "ties":
        U[:, 2] = np.round(U[:, 2])
        y = np.where(U[:, 2] == 0, y, U[:, 2] > 0)
    else:
        U[:, 2], y[-2:] = (np.arange(rows) >= rows - 2) ^ (kind == "reference group"), 1
    U = U * [1e6, 1, 1e-6, 1] + [1.7e9, 0, 0, 0]
    with pytest.raises(cd.UnboundedError, match=r"separated.* column.*2.*prior") as caught:
        cd.fit_logistic(store(U), y)
    gains = (2 * y - 1) * margins(caught.value, U)
    assert gains.min() >= -1e-9 * gains.max() < 0
    assert np.isfinite(cd.fit_logistic(store(U), y, prior=cd.Gaussian(1e6)).coef).all()


@pytest.mark.parametrize("overlap", [1e-2, 1e-6, 1e-10])
def test_near_separation_converges(overlap):
    u = np.r_[-10:0, overlap, -overlap, 1:11]
    y = np.repeat([0.0, 1.0], 11)
    fit = cd.fit_logistic(u, y)
    # By symmetry the intercept is zero, and the pair in the middle balances the pull of all the others.
    assert fit.intercept == pytest.approx(0, abs=1e-6)
    pulls = np.arange(1, 11) / (1 + np.exp(fit.coef * np.arange(1, 11)))
    assert pulls.sum() == pytest.approx(overlap / (1 + np.exp(-fit.coef[0] * overlap)), rel=1e-3)


def test_limits_can_restore_a_maximizer():
    U, y = np.arange(6.0)[:, None], np.repeat([0.0, 1.0], 3)
    assert cd.fit_logistic(U, y, bounds=(None, 4)).coef == 4
    assert cd.fit_logistic(U, y, constraints=([[2]], None, 4)).coef == pytest.approx(2)
    with pytest.raises(cd.UnboundedError):
        cd.fit_logistic(U, y, bounds=(0, None))


def test_rows_of_weight_zero_do_not_overlap():
    with pytest.raises(cd.UnboundedError):
        cd.fit_logistic([0, 1, 2, 3], [0, 1, 0, 1], weights=[1, 0, 1, 1])


@pytest.mark.parametrize("prior", [None, cd.Gaussian(1.0), cd.Laplace(1.0)])
def test_one_kind_of_outcome(prior):
    U = regressors(np.random.default_rng(0), 9, 2)
    with pytest.raises(cd.UnboundedError, match="intercept"):
        cd.fit_logistic(U, np.ones(9), prior=prior)
    with pytest.raises(cd.UnboundedError, match="intercept"):
        cd.fit_poisson(U, np.zeros(9), link="log", prior=prior)
    fit = cd.fit_poisson(U, np.zeros(9), prior=prior)
    assert fit.predict(U) == pytest.approx(0, abs=1e-9) and fit.log_likelihood == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("rows", [30, 30_000])
def test_a_group_of_zeros(rows):
    rng = np.random.default_rng(0)
    U = np.eye(3)[np.arange(rows) % 3, 1:]
    y = rng.poisson(U @ [0, 3] + 4 * (1 - U.sum(axis=1)))
    with pytest.raises(cd.UnboundedError, match="column 0") as caught:
        cd.fit_poisson(U, y, link="log")
    np.testing.assert_allclose(margins(caught.value, U), -U[:, 0], atol=1e-12)
    rates = cd.fit_poisson(U, y).predict(U[:3])
    np.testing.assert_allclose(rates, [y[k::3].mean() for k in range(3)], atol=1e-9)
    assert rates.min() >= 0


def test_more_columns_than_labels():
    U, y = labelled(np.random.default_rng(0), 10, 300)
    with pytest.raises(cd.UnboundedError) as caught:
        cd.fit_logistic(U, y)
    assert len(caught.value.direction) == 301
    for prior in (cd.Gaussian(1.0), cd.Laplace(1.0)):
        assert_optimal_outcomes(cd.fit_logistic(U, y, prior=prior), U, y, "logit", prior=prior)


FITS = {
    "squares": lambda A, y, **known: cd.fit_linear(A, y, cd.Gaussian(1.0), **known),
    "deviations": lambda A, y, **known: cd.fit_linear(A, y, cd.Laplace(1.0), **known),
    "sparse": lambda A, y, **known: cd.fit_linear(sparse.csr_array(A), y, cd.Laplace(1.0), **known),
    "logistic": cd.fit_logistic,
    "poisson": cd.fit_poisson,
    "exact": lambda A, y, **known: cd.fit_exact(A[:1], y[:1], **({"prior": cd.Laplace()} | known)),
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_conflicts_are_named_without_bystanders(fit):
    A, y = labelled(np.random.default_rng(0), 30, 4)
    C = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1], [2, 2, 0, 0]])
    for known, conflict in [
        ({"bounds": (-9, 9), "constraints": (C, [1, -5, None], [None, 5, 1])}, {"constraints"}),
        ({"bounds": (-9, 1), "constraints": (C, [3, -5, None], None)}, {"bounds", "constraints"}),
        ({"prior": cd.Uniform(1.0), "constraints": (C, [3, -5, None], None)}, {"prior", "constraints"}),
        ({"prior": cd.LogBarrier(1.0), "bounds": (2, None)}, {"prior", "bounds"}),
        ({"prior": cd.LogBarrier(1.0), "bounds": (1, None)}, {"prior", "bounds"}),
    ]:
        with pytest.raises(cd.InfeasibleError) as caught:
            fit(A, y, **known)
        assert set(caught.value.conflict) == conflict


@pytest.mark.parametrize("noise", [cd.Uniform(0.25), cd.LogBarrier(0.25)], ids=repr)
def test_noise_too_narrow(noise):
    A, y = np.array([[1.0, 0], [1, 1], [1, 2], [1, 3]]), np.array([0, 2, 2, 3])
    with pytest.raises(cd.InfeasibleError, match="fits is 0.5" if noise.scale else "noise") as caught:
        cd.fit_linear(A, y, noise)
    multipliers = caught.value.certificate
    assert caught.value.conflict == ["noise"] and A.T @ multipliers == pytest.approx(0, abs=1e-12)
    assert multipliers @ y > 0.25 * np.abs(multipliers).sum()
    assert np.isfinite(cd.fit_linear(A, y, cd.Uniform(0.5)).log_likelihood)


@pytest.mark.parametrize("unit", [2.0**-30, 1.0, 2.0**30])
def test_a_barrier_that_the_narrowest_fit_touches(unit):
    A, y = np.array([[1.0, 0], [1, 1], [1, 2], [1, 3]]), unit * np.array([0, 2, 2, 3])
    with pytest.raises(cd.InfeasibleError, match="touches") as caught:
        cd.fit_linear(A, y, cd.LogBarrier(0.5 * unit))
    multipliers = caught.value.certificate / np.abs(caught.value.certificate).sum()
    assert A.T @ multipliers == pytest.approx(0, abs=1e-12)
    assert multipliers @ y / unit == pytest.approx(0.5)


def test_a_barrier_as_wide_as_the_chebyshev_fit():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((30, 3)), np.round(2 * rng.standard_normal(30))
        width = cd.fit_linear(A, y, cd.Uniform(), intercept=True).noise.scale
        with pytest.raises(cd.InfeasibleError, match="noise"):
            cd.fit_linear(A, y, cd.LogBarrier(width), intercept=True)
        fit = cd.fit_linear(A, y, cd.LogBarrier(width * (1 + 1e-9)), intercept=True)
        assert np.isfinite(fit.log_likelihood)


BARRED = {
    "squares": lambda A, y, **known: cd.fit_linear(A, y, cd.Gaussian(1.0), **known),
    "deviations": lambda A, y, **known: cd.fit_linear(A, y, cd.Laplace(1.0), **known),
    "logistic": lambda A, y, **known: cd.fit_logistic(A, y > 0, **known),
    "poisson": lambda A, y, **known: cd.fit_poisson(A, y > 0, link="log", **known),
    "exact": lambda A, y, **known: cd.fit_exact([[1, -1, 0]], [0], **known),
}


@pytest.mark.parametrize("unit", [2.0**-10, 1.0, 2.0**10])
@pytest.mark.parametrize("fit", BARRED.values(), ids=BARRED)
def test_a_prior_that_the_constraints_only_touch(fit, unit):
    rng = np.random.default_rng(0)
    A, y, prior = rng.standard_normal((20, 3)) / unit, rng.standard_normal(20), cd.LogBarrier(unit)
    with pytest.raises(cd.InfeasibleError, match="touches") as caught:
        fit(A, y, prior=prior, constraints=(np.ones(3), 3 * unit, None))
    assert sorted(caught.value.conflict) == ["constraints", "prior"]
    assert np.all(fit(A, y, prior=prior, constraints=(np.ones(3), 2.9999 * unit, None)).coef < unit)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize(
    ("known", "coef"),
    [
        ({"constraints": ([1, 1, 1], 1, 1)}, [0.5, 0.5, 1e-5]),
        ({"constraints": ([1, 1, 1], 1, 1)}, [1e12, -1e12, 1.001]),
        ({"constraints": (sparse.csr_array([[1.0, -1, 0]]), 0, None)}, [1, 1.00001, 0]),
        ({"bounds": (0, None)}, [1, -1e-5, 0]),
        ({"prior": 1.0}, [1, 1.00001, 0]),
    ],
)
def test_no_answer_of_a_solver_passes_that_breaks_a_limit(monkeypatch, known, coef, unit):
    A, coef = np.array([[1.0, 1, 0], [2, 2, 1]]) / unit, unit * np.array(coef)
    y = np.array([1.0, 2])
    if "prior" in known:
        known = {"prior": cd.Uniform(unit)}
    elif "constraints" in known:
        C, lower, upper = known["constraints"]
        known = {"constraints": (C, lower * unit, upper and upper * unit)}
    monkeypatch.setattr(SmoothSolver, "solve", lambda *_: Estimate(0, coef, 0.0, y - A @ coef, ()))
    with pytest.raises(cd.ConvergenceError):
        cd.fit_linear(A, y, **known)


@pytest.mark.parametrize("prior", [cd.Gaussian(), cd.Laplace(), cd.Uniform(), cd.Huber(1, 1)], ids=repr)
def test_equations_without_a_solution(prior):
    with pytest.raises(cd.InfeasibleError) as caught:
        cd.fit_exact([[1, 2, 3], [2, 4, 6]], [1, 2.001], prior)
    assert caught.value.conflict == ["y"]


@pytest.mark.parametrize("U", [[1.0, -1.0, 2.0], [1.0, 0.0, 2.0]])
def test_a_count_that_can_have_no_positive_mean(U):
    with pytest.raises(cd.InfeasibleError, match="link"):
        cd.fit_poisson(U, [1, 1, 1], intercept=False)


SOLVES = {
    **{name: FITS[name] for name in ("deviations", "sparse", "logistic", "poisson")},
    "huber": lambda A, y, **options: cd.fit_linear(A, y, cd.Huber(), **options),
    "general": lambda A, y, **options: cd.fit_linear(
        np.tile(A, (5, 1)), np.tile(y, 5), cd.Laplace(1.0), prior=cd.Gaussian(1.0), **options
    ),
    "exact": lambda A, y, **options: cd.fit_exact(A.T, y[:4] + 1, cd.Laplace(), **options),
    "coordinates": lambda A, y, **options: cd.fit_logistic(
        np.tile(A, 30), y, prior=cd.Laplace(1.0), **options
    ),
}


@pytest.mark.parametrize("solve", SOLVES.values(), ids=SOLVES)
def test_options(solve, capsys):
    A, y = labelled(np.random.default_rng(1), 60, 4)
    for options in ({"max_iter": 1}, {"time_limit": 0}, {"callback": lambda progress: True}):
        with pytest.raises(cd.ConvergenceError, match=next(iter(options))) as caught:
            solve(A, y, **options)
        assert np.isfinite(caught.value.partial.coef).all()
    with pytest.raises(ZeroDivisionError):
        solve(A, y, callback=lambda progress: 1 / 0)
    seen = []
    fit = solve(A, y, verbose=True, callback=seen.append)
    assert len(capsys.readouterr().out.splitlines()) - 1 == len(seen) == fit.report.iterations
    assert solve(A, y, tol=1e-3).log_posterior == pytest.approx(fit.log_posterior, rel=1e-2)


def test_an_exception_in_a_penalty_ends_the_solve():
    def failing(v):
        if len(v) == 60:
            raise KeyError("no slope")
        return np.tanh(v)

    A, y = labelled(np.random.default_rng(1), 60, 4)
    with pytest.raises(KeyError, match="no slope"):
        cd.fit_linear(A, y, cd.Penalty(log_cosh().value, failing, log_cosh().curvature))
