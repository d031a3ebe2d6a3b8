"""Optimality conditions of the fits, recomputed in NumPy from the formulas of the manual."""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit

import convexdet as cd


def log_cosh():
    return cd.Penalty(lambda v: np.logaddexp(v, -v), np.tanh, lambda v: 1 - np.tanh(v) ** 2)


def regressors(rng, rows, columns, correlation=0.5):
    shared = rng.standard_normal((rows, 1))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.standard_normal((rows, columns))


def slope(density, v):
    """A slope of the density's penalty at v, infinite outside its domain."""
    v, scale = v - density.loc, 1.0 if density.scale is None else density.scale
    outside = np.where(v > 0, np.inf, -np.inf)
    match density:
        case cd.Gaussian():
            return v / scale**2 if density.cov is None else np.linalg.solve(density.cov, v)
        case cd.Laplace():
            return np.sign(v) / scale
        case cd.Quantile():
            return (density.tau - (v < 0)) / scale
        case cd.Deadzone():
            return np.sign(v) * (np.abs(v) > density.width) / scale
        case cd.Uniform():
            return np.where(np.abs(v) <= scale, 0.0, outside)
        case cd.Huber():
            return np.clip(v / scale, -density.delta, density.delta) / scale
        case cd.LogBarrier():
            return np.where(np.abs(v) < density.limit, 2 * v / (1 - (v / density.limit) ** 2), outside)
    lower, upper = density.domain
    return np.where(v < lower, -np.inf, np.where(v > upper, np.inf, density.slope(np.clip(v, lower, upper))))


def slopes_near(density, v, reach):
    if density.cov is not None:
        change = reach * np.abs(np.linalg.inv(density.cov)).sum(axis=1)
        return slope(density, v) - change, slope(density, v) + change
    return slope(density, v - reach), slope(density, v + reach)


def limit_slopes(values, lower, upper, reach):
    lower, upper = -np.inf if lower is None else lower, np.inf if upper is None else upper
    assert np.all(values >= lower - reach) and np.all(values <= upper + reach)
    return np.where(values <= lower + reach, -np.inf, 0.0), np.where(values >= upper - reach, np.inf, 0.0)


def assert_stationary(fit, A, row_slopes, *, intercept, prior=None, bounds=None, constraints=None, tol=1e-6):
    """Some slopes, each between those just left and right of the answer, must make the gradient vanish."""
    p, reach = A.shape[1], 0.1 * tol * (1 + np.abs(fit.coef).max())
    normals, ranges = [np.column_stack([A, np.full(len(A), intercept)])], [row_slopes]
    if prior is not None:
        normals.append(np.eye(p, p + 1))
        ranges.append(slopes_near(prior, fit.coef, reach))
    if bounds is not None:
        normals.append(np.eye(p, p + 1))
        ranges.append(limit_slopes(fit.coef, *bounds, 0.0))
    if constraints is not None:
        C, lower, upper = constraints
        normals.append(np.column_stack([C, np.zeros(len(C))]))
        ranges.append(limit_slopes(C @ fit.coef, lower, upper, reach))
    N, (least, most) = np.vstack(normals).T, np.concatenate(ranges, axis=1)
    assert np.all(least < np.inf) and np.all(most > -np.inf), "the answer is outside a domain"
    ends = np.nan_to_num([least, most], posinf=0, neginf=0)
    sizes = np.abs(N) @ np.abs(ends).sum(axis=0)
    N = N / (sizes + 1e-3 * max(sizes.max(), 1.0))[:, None]
    base = np.where(np.isfinite(least), ends[0], ends[1])
    unit = np.where(most - least < np.inf, most - least, 1 / np.maximum(np.abs(N).max(axis=0), 1e-30))
    lower = np.where(np.isfinite(least), 0, -np.inf)
    upper = np.where(np.isfinite(most), np.isfinite(least), np.inf)
    least_error = lsq_linear(N * unit, -N @ base, (lower, upper), "bvls", tol=1e-15)
    assert np.abs(least_error.fun).max() <= tol


def assert_optimal_linear(fit, A, y, noise, *, intercept=False, weights=None, tol=1e-6, **known):
    residuals = y - A @ fit.coef - fit.intercept
    np.testing.assert_allclose(fit.residuals, residuals, atol=1e-9 * np.abs(y).max())
    least, most = slopes_near(noise, residuals, 0.1 * tol * np.abs(residuals).max() + 1e-12 * np.abs(y).max())
    weights = 1.0 if weights is None else weights
    assert_stationary(fit, A, (-weights * most, -weights * least), intercept=intercept, tol=tol, **known)


def assert_optimal_outcomes(fit, U, y, link, *, intercept=True, weights=None, exposure=1.0, **known):
    """``link`` is "logit", "log" or "identity"."""
    predictor, weights = U @ fit.coef + fit.intercept, 1.0 if weights is None else weights
    reach = 1e-8 * np.abs(predictor).max()

    def row_slope(v):
        if link == "identity":
            return np.where(v > 0, exposure - y / np.maximum(v, 1e-100), -np.inf)
        return expit(v) - y if link == "logit" else exposure * np.exp(v) - y

    ranges = weights * row_slope(predictor - reach), weights * row_slope(predictor + reach)
    assert_stationary(fit, U, ranges, intercept=intercept, **known)
