"""Random models and wishes, awkward ones among them."""

import numpy as np
from scipy.special import ndtr


def normalized(table):
    return table / table.sum(axis=0)


def gaussians(n, means, scales=1.0, reach=6.0):
    """Binned normal distributions, whose tails keep their digits."""
    edges = np.linspace(np.min(means) - reach, np.max(means) + reach, n - 1)
    z = (np.r_[-np.inf, edges, np.inf][:, None] - means) / scales
    return np.where(z[1:] <= -z[:-1], np.diff(ndtr(z), axis=0), -np.diff(ndtr(-z), axis=0)) + 0.0


def _with_zeros(rng, n, m):
    table = rng.random((n, m)) * (rng.random((n, m)) < 0.4)
    table[rng.integers(n, size=m), np.arange(m)] += 0.1
    return table


def _tied(rng, n, m):
    """Few likelihood ratios, each shared by many outcomes."""
    return rng.integers(1, 4, (4, m))[rng.integers(4, size=n)] * rng.random((n, 1))


def _isolated(rng, n, m):
    """The last hypothesis has half of the outcomes to itself, so it has no weight in the worst prior."""
    table = rng.random((n, m)) ** 3
    table[: n // 2, -1] = table[n // 2 :, :-1] = 0
    return table


KINDS = {
    "overlapping": lambda rng, n, m: rng.gamma(1.0, size=(n, m)),
    "heavy-tailed": lambda rng, n, m: np.exp(3 * rng.standard_normal((n, m))),
    "gaussian": lambda rng, n, m: gaussians(n, rng.uniform(0, 2 * m, m), rng.uniform(0.5, 2, m)),
    "alike": lambda rng, n, m: rng.random((n, 1)) * (1 + 10 ** rng.uniform(-9, -2) * rng.random((n, m))),
    "identical": lambda rng, n, m: rng.random((n, m))[:, rng.integers(m, size=m)],
    "counts": lambda rng, n, m: rng.poisson(1.0, (n, m)) + (np.arange(n) == 0)[:, None],
    "zeros": _with_zeros,
    "tied": _tied,
    "isolated": _isolated,
}


def model(rng, kind, n, m):
    return normalized(KINDS[kind](rng, n, m))


def scenarios(rng, kind, count, n, m):
    """Variations on one model."""
    P, noise = model(rng, kind, n, m), rng.choice([0.0, 0.1, 0.5, 0.5])
    return [P] + [normalized(P * np.exp(noise * rng.standard_normal(P.shape))) for _ in range(count - 1)]


def nearly_perfect(rng, n, m, error):
    """Each outcome belongs to one hypothesis, but for leaks of about ``error`` in all."""
    owned = (np.arange(n)[:, None] % m == np.arange(m)) * rng.uniform(0.1, 1, (n, m))
    return normalized(normalized(owned) + error * model(rng, "heavy-tailed", n, m))


def wishes(rng, models):
    """Arguments of design_detector. The limits lie about those that some detector meets."""
    m = models[0].shape[1]
    values = rng.standard_normal(m)
    chosen = {
        "values": values,
        "loss": ["error", "mse", "mae", "bias", rng.normal(size=(m, m))][rng.integers(5)],
    }
    if rng.random() < 0.4:
        chosen["prior"] = rng.permutation(np.append(rng.random(m - 1) * (rng.random(m - 1) < 0.8), 1.0))
    D = np.eye(m)[(models[0] * rng.uniform(0.5, 2, m)).argmax(axis=1)].T @ np.array(models)
    deviation = np.subtract.outer(values, values)
    met = {
        "min_detection": ((1 - np.eye(m)) * D).sum(axis=1),
        "max_error": D,
        "max_bias": abs((deviation * D).sum(axis=1)),
        "max_mse": (deviation**2 * D).sum(axis=1),
        "max_mae": (abs(deviation) * D).sum(axis=1),
    }
    for keyword, figures in met.items():
        if rng.random() < 0.25:
            limit = figures.max(axis=0) * rng.choice(
                [0, 0.7, 1, 1.2, 3, 3], figures.shape[1:], p=[0.02, 0.08, 0.1, 0.3, 0.25, 0.25]
            )
            chosen[keyword] = np.maximum(1 - limit, 0) if keyword == "min_detection" else limit
    return chosen
