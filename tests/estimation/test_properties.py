"""Changes of the data that must not change the answer."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import convexdet as cd
from tests.estimation.checks import regressors

NOISES = [
    cd.Gaussian,
    cd.Laplace,
    lambda s: cd.Quantile(0.8, s),
    lambda s: cd.Huber(1.0, s),
    lambda s: cd.Uniform(50 * s),
]
PRIORS = [lambda s: None, cd.Gaussian, cd.Laplace, lambda s: cd.Huber(1.0, s), cd.Uniform]
seeds = st.integers(0, 2**32 - 1)


def regress(kind, A, y, noise_unit, prior, **known):
    if kind == "logit":
        return cd.fit_logistic(A, y, prior=prior, **known)
    if isinstance(kind, str):
        return cd.fit_poisson(A, y, link=kind, prior=prior, **known)
    return cd.fit_linear(A, y, kind(noise_unit), prior=prior, intercept=True, **known)


def problem(rng):
    """Whole multiples of 1/64, to which an offset adds no rounding."""
    kind = [*NOISES, "logit", "log", "identity"][rng.integers(len(NOISES) + 3)]
    rows, columns = rng.integers(60, 100), rng.integers(1, 5)
    A = np.round(64 * regressors(rng, rows, columns)) / 64
    if isinstance(kind, str):
        y = rng.logistic(size=rows) < A[:, 0] if kind == "logit" else rng.poisson(np.maximum(1 + A[:, 0], 0))
    else:
        y = np.round(64 * (A[:, 0] + rng.standard_normal(rows))) / 64
    return kind, A, 1.0 * y, PRIORS[rng.integers(len(PRIORS))]


def objective(fit, weights=1.0):
    """The log posterior without the normalizers, which alone depend on the units."""
    is_traded = fit.prior is not None and not isinstance(fit.prior, cd.Uniform)
    prior = fit.prior.penalty(fit.coef).sum() if is_traded else 0.0
    if isinstance(fit.noise, cd.Uniform):
        return prior if is_traded else np.abs(fit.residuals).max() / fit.noise.scale
    return prior + (
        -fit.log_likelihood if fit.noise is None else np.sum(weights * fit.noise.penalty(fit.residuals))
    )


@settings(max_examples=4 * settings().max_examples)
@given(seeds)
def test_units_offsets_order_and_storage(seed):
    rng = np.random.default_rng(seed)
    kind, A, y, prior = problem(rng)
    lower = rng.choice([-np.inf, 0.1], A.shape[1])
    plain = regress(kind, A, y, 0.1 if kind is NOISES[-1] else 1.0, prior(0.5), bounds=(lower, None))
    units = 10.0 ** rng.integers(-12, 13, A.shape[1])
    offsets = rng.choice([0, 1.7e9], A.shape[1])
    units = np.where(offsets > 0, 2.0 ** np.round(np.log2(units)), units)
    y_unit, y_offset = (
        (1.0, 0.0) if isinstance(kind, str) else (2.0 ** rng.integers(-40, 41), rng.choice([0, 1.7e9]))
    )
    order, store = rng.permutation(len(y)), [np.asarray, sparse.csr_array][rng.integers(2)]
    changed = regress(
        kind,
        store((A + offsets)[order] * units),
        (y + y_offset)[order] * y_unit,
        y_unit * (0.1 if kind is NOISES[-1] else 1.0),
        prior(0.5 * y_unit / units),
        bounds=(lower * y_unit / units, None),
    )
    assert objective(changed) == pytest.approx(objective(plain), rel=1e-6, abs=1e-9)
    if plain.noise is None or isinstance(plain.noise, cd.Gaussian | cd.Huber):
        np.testing.assert_allclose(changed.coef * units / y_unit, plain.coef, atol=1e-6)


@given(seeds)
def test_duplicate_rows_and_columns(seed):
    rng = np.random.default_rng(seed)
    kind, A, y, _ = problem(rng)
    known = [{}, {"bounds": (0, None)}][rng.integers(2)]
    plain = regress(kind, A, y, 1.0, None, weights=np.full(len(y), 2), **known)
    with warnings.catch_warnings(action="ignore", category=cd.DependentColumnsWarning):
        doubled = regress(kind, np.tile(A, (2, 2)), np.tile(y, 2), 1.0, None, **known)
    assert objective(doubled) == pytest.approx(objective(plain, 2), rel=1e-8)
