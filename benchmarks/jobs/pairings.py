"""Each kind of noise with each kind of prior, and fits under linear constraints."""

import numpy as np
from scipy import sparse
from scipy.special import expit

import convexdet as cd
from benchmarks.job import Call, Job, RCall, peer
from benchmarks.regression import of_estimator, ours, predictor, residuals, standardized, with_ones

FEASIBLE = 1e-7


def measurements(rows, columns, noise):
    def make(rng):
        A, signal = standardized(rng, rows, columns, relevant=min(columns, 5))
        errors = rng.uniform(-1, 1, rows) if isinstance(noise, cd.Uniform) else rng.standard_t(3, rows)
        return {"A": A, "y": 1 + signal + errors}

    return make


def limited(make):
    """With the constraints C coef >= 0, of which about half bind."""

    def make_limited(rng):
        data = make(rng)
        return data | {"C": rng.standard_normal((data["A"].shape[1] // 2, data["A"].shape[1]))}

    return make_limited


def limits(data):
    return (data.C, 0, None) if hasattr(data, "C") else None


def breaks_limits(data, answer):
    return hasattr(data, "C") and np.min(data.C @ answer[1:]) < -FEASIBLE


def conjugate(density):
    """Tuples (position, least, most, c): φ(v) sums, over them, the most of u (v - position) - c u² / 2."""
    scale = density.scale
    match density:
        case cd.Gaussian():
            return [(0, -np.inf, np.inf, scale**2)]
        case cd.Huber():
            return [(0, -density.delta / scale, density.delta / scale, scale**2)]
        case cd.Laplace():
            return [(0, -1 / scale, 1 / scale, 0)]
        case cd.Quantile():
            return [(0, (density.tau - 1) / scale, density.tau / scale, 0)]
        case cd.Deadzone():
            return [(-density.width, -1 / scale, 0, 0), (density.width, 0, 1 / scale, 0)]
    return [(-scale, -np.inf, 0, 0), (scale, 0, np.inf, 0)]


def piqp_on_dual(noise, prior):
    """The dual has an equality for each coefficient, whose multiplier it is. Stating it is not timed."""

    def setup(data):
        ones, p = np.ones((len(data.y), 1)), data.A.shape[1]
        X, coefficients = sparse.hstack([ones, sparse.csr_matrix(data.A)]), -sparse.eye(p, p + 1, 1)
        groups = [(X, data.y - at, *rest) for at, *rest in conjugate(noise)]
        if prior is not None:
            groups += [(coefficients, -at, *rest) for at, *rest in conjugate(prior)]
        if hasattr(data, "C"):
            groups.append((sparse.csr_matrix(-data.C @ coefficients), 0, 0, np.inf, 0))
        gain, least, most, curvature = (
            np.concatenate([np.full(group[0].shape[0], group[k], float) for group in groups])
            for k in range(1, 5)
        )
        rows = sparse.vstack([group[0] for group in groups]).T.tocsc()
        return sparse.diags(curvature, format="csc"), -gain, rows, np.zeros(p + 1), *[None] * 3, least, most

    return peer("PIQP on the dual", "piqp", run_piqp, lambda solver, data: np.array(solver.result.y), setup)


def run_piqp(arguments):
    import piqp

    solver = piqp.SparseSolver() if sparse.issparse(arguments[0]) else piqp.DenseSolver()
    solver.setup(*arguments)
    solver.solve()
    return solver


def piqp_on_gram(data):
    X, G = with_ones(data), np.column_stack([np.zeros(len(data.C)), data.C])
    gram, lower, upper = np.asfortranarray(X.T @ X), np.zeros(len(G)), np.full(len(G), np.inf)
    return run_piqp((gram, -data.y @ X, None, None, np.asfortranarray(G), lower, upper)).result.x.copy()


def total_penalty(density, v):
    if isinstance(density, cd.Uniform):
        return 0.0 if np.abs(v).max() <= density.scale * (1 + FEASIBLE) else np.inf
    return 0.0 if density is None else density.penalty(v).sum()


def linear(name, shape, make, noise, prior=None, peers=()):
    def fit(data):
        return cd.fit_linear(data.A, data.y, noise, prior=prior, intercept=True, constraints=limits(data))

    def score(data, answer):
        penalty = total_penalty(noise, residuals(data, answer)) + total_penalty(prior, answer[1:])
        return np.inf if breaks_limits(data, answer) else penalty

    return Job(name, shape, make, Call(fit, ours), [*peers, piqp_on_dual(noise, prior)], score)


def paired(name, rows, columns, noise, prior, peers=()):
    return linear(name, f"{rows:,}×{columns:,}", measurements(rows, columns, noise), noise, prior, peers)


def constrained(name, rows, columns, noise, peers):
    make = limited(measurements(rows, columns, noise))
    return linear(f"{name} with constraints", f"{rows:,}×{columns:,}", make, noise, None, peers)


def quantile_regressor(data):
    from sklearn.linear_model import QuantileRegressor

    return QuantileRegressor(quantile=0.5, alpha=5 / len(data.y), solver="highs-ipm").fit(data.A, data.y)


LASSO_PEERS = [
    RCall(
        "R quantreg, lasso",
        "quantreg",
        "rq.fit.lasso(X, y, lambda = c(0, rep(10, ncol(A))))$coefficients",
        setup="X <- cbind(1, A)",
    ),
    peer("scikit-learn", "sklearn.linear_model", quantile_regressor, of_estimator),
]
FNC = RCall(
    "R quantreg, fnc",
    "quantreg",
    "rq.fit.fnc(X, y, R, r)$coefficients",
    setup="X <- cbind(1, A); R <- cbind(0, C); r <- rep(0, nrow(C))",
)


def two_way_effects(rows, levels, store):
    """An effect for each level but the first of two factors, and two measured regressors."""

    def make(rng):
        codes = rng.integers(0, levels, (2, rows))
        dummies = [sparse.eye(levels, format="csr")[code][:, 1:] for code in codes]
        A = sparse.hstack([*dummies, rng.standard_normal((rows, 2))], format="csr")
        y = A @ rng.standard_normal(A.shape[1]) + rng.standard_t(3, rows)
        return {"A": store(A), "y": y, "entries": A.data, "places": A.indices + 1.0, "starts": A.indptr + 1.0}

    return make


SFN = RCall(
    "R quantreg, sfn",
    "quantreg",
    "rq.fit.sfn(X, y, control = list(tmpmax = 1e6, nnzlmax = 1e6, nsubmax = 1e6))$coefficients",
    setup="""library(SparseM); n <- length(y)
    S <- new("matrix.csr", ra = c(entries), ja = as.integer(places), ia = as.integer(starts),
             dimension = as.integer(c(n, max(places))))
    X <- cbind(as.matrix.csr(matrix(1, n)), S); y <- c(y)""",
)


def effects(name, rows, levels, store):
    shape = f"{rows:,}×{2 * levels:,}"
    return linear(name, shape, two_way_effects(rows, levels, store), cd.Laplace(1.0), None, [SFN])


def outcomes(name, rows, columns, draw, mean, loss, fit):
    """A model whose ``loss`` of the predictor has the slope ``mean`` less y."""

    def make(rng):
        A, signal = standardized(rng, rows, columns, relevant=5)
        return {"A": A, "y": draw(rng, mean(0.3 * signal)).astype(float)}

    def slsqp(data):
        from scipy.optimize import minimize

        X, G = with_ones(data), np.column_stack([np.zeros(len(data.C)), data.C])

        def objective(x):
            z = X @ x
            return np.mean(loss(z) - data.y * z), (mean(z) - data.y) @ X / rows

        limit = {"type": "ineq", "fun": lambda x: G @ x, "jac": lambda x: G}
        return minimize(objective, np.zeros(columns + 1), jac=True, constraints=limit, tol=1e-8).x

    def score(data, answer):
        z = predictor(data, answer)
        return np.inf if breaks_limits(data, answer) else np.sum(loss(z) - data.y * z)

    call = Call(lambda data: fit(data.A, data.y, constraints=limits(data)), ours)
    peers = [peer("SciPy SLSQP", "scipy.optimize", slsqp)]
    return Job(f"{name} with constraints", f"{rows:,}×{columns:,}", limited(make), call, peers, score)


JOBS = [
    paired("quantile lasso", 100, 10, cd.Laplace(1.0), cd.Laplace(0.1), LASSO_PEERS),
    paired("quantile lasso", 5000, 30, cd.Laplace(1.0), cd.Laplace(0.1), LASSO_PEERS[:1]),
    paired("quantile lasso", 100, 500, cd.Laplace(1.0), cd.Laplace(0.1), LASSO_PEERS[1:]),
    paired("quantile ridge", 50, 3, cd.Quantile(0.8, 1.0), cd.Gaussian(0.3)),
    paired("quantile ridge", 500, 10, cd.Quantile(0.8, 1.0), cd.Gaussian(0.3)),
    paired("quantile ridge", 20_000, 20, cd.Quantile(0.8, 1.0), cd.Gaussian(0.3)),
    paired("Huber lasso", 2000, 50, cd.Huber(1.345, 1.0), cd.Laplace(0.05)),
    paired("Huber ridge", 2000, 50, cd.Huber(1.345, 1.0), cd.Gaussian(0.1)),
    paired("dead zone with a Huber prior", 2000, 20, cd.Deadzone(0.5, 1.0), cd.Huber(1.0, 0.1)),
    paired("dead zone with a uniform prior", 2000, 20, cd.Deadzone(0.5, 1.0), cd.Uniform(0.5)),
    paired("uniform noise with a Gaussian prior", 2000, 20, cd.Uniform(1.2), cd.Gaussian(1.0)),
    constrained("least squares", 50, 6, cd.Gaussian(1.0), [peer("PIQP, Gram", "piqp", piqp_on_gram)]),
    constrained("least squares", 5000, 60, cd.Gaussian(1.0), [peer("PIQP, Gram", "piqp", piqp_on_gram)]),
    constrained("least absolute deviations", 100, 6, cd.Laplace(1.0), [FNC]),
    constrained("least absolute deviations", 10_000, 20, cd.Laplace(1.0), [FNC]),
    outcomes(
        "logistic",
        5000,
        20,
        lambda rng, chance: rng.binomial(1, chance),
        expit,
        lambda z: np.logaddexp(0, z),
        cd.fit_logistic,
    ),
    outcomes(
        "Poisson, log link,",
        5000,
        20,
        lambda rng, rate: rng.poisson(rate),
        np.exp,
        np.exp,
        lambda *data, **limits: cd.fit_poisson(*data, link="log", **limits),
    ),
    effects("sparse least absolute deviations", 500, 10, sparse.csr_array),
    effects("sparse least absolute deviations", 20_000, 25, sparse.csr_array),
    effects("sparse least absolute deviations", 10_000, 250, sparse.csr_array),
    effects("least absolute deviations, mostly zeros", 5000, 100, lambda A: A.toarray()),
]
