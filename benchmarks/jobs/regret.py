"""Globally robust design, against the NumPy and SciPy code that a user would write."""

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, peer


def scipy_cost(sigma_assumed, variance_assumed, sigma, variance):
    """The paper's cost, from the roots of the log-likelihood ratio and ``scipy.stats.norm``."""
    from scipy.stats import norm

    null, signal = sigma_assumed**2, sigma_assumed**2 + variance_assumed
    a, b, c = 1 / null - 1 / signal, 10 / signal, -25 / signal - np.log(signal / null)
    root, spread = np.sqrt(b * b - 4 * a * c), np.sqrt(variance + sigma**2)
    lower, upper = (-b - root) / (2 * a), (-b + root) / (2 * a)
    miss = norm.cdf((upper - 5) / spread) - norm.cdf((lower - 5) / spread)
    return (norm.cdf(lower / sigma) + norm.sf(upper / sigma) + miss) / 2


def appendix_b(rng, size=251):
    from scipy.stats import norm

    return {"sigma": np.linspace(0.5, 3, size), "laws": [*(norm(mean, 0.25) for mean in (1.5, 1, 2.5)), None]}


def our_tables(data):
    cost = cd.gaussian_detection_cost()
    return [list(cd.compare_criteria(cost, data.sigma, law).expected_costs.values()) for law in data.laws]


def tables_from_costs(costs, data):
    regrets, tables = costs - np.diag(costs), []
    for law in data.laws:
        weights = np.ones(len(costs)) if law is None else law.pdf(data.sigma)
        values = [costs.max(axis=1), regrets.max(axis=1), regrets.sum(axis=1), regrets @ weights]
        tables.append(costs[np.argmin(values, axis=1)] @ weights / weights.sum())
    return tables


def two_parameters(rng, size):
    axes = np.linspace(0.5, 3, size), np.linspace(4, 12, size)
    return {"grid": np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)}


def largest_regret(data, design):
    truths = data.grid.T
    return (scipy_cost(*design, *truths) - scipy_cost(*truths, *truths)).max()


def every_design(data):
    truths = data.grid.T
    optimal, blocks = scipy_cost(*truths, *truths), np.array_split(data.grid, len(data.grid) // 16)
    worst = [(scipy_cost(*block.T[:, :, None], *truths) - optimal).max(axis=1) for block in blocks]
    return data.grid[np.concatenate(worst).argmin()]


def two_parameter_job(size):
    return Job(
        "GRM, two parameters",
        f"{size}×{size} grid",
        lambda rng: two_parameters(rng, size),
        Call(
            lambda data: cd.globally_robust(cd.gaussian_detection_cost(signal_variance=None), data.grid),
            lambda result, data: result.design,
        ),
        [peer("SciPy, every design", "scipy.stats", every_design)],
        largest_regret,
        memory=True,
    )


def scalar_search(data):
    from scipy.optimize import minimize_scalar

    optimal = scipy_cost(data.scan, 8, data.scan, 8)

    def worst(design):
        return (scipy_cost(design, 8, data.scan, 8) - optimal).max()

    return minimize_scalar(worst, bounds=(0.5, 3), options={"xatol": 1e-9}).x


JOBS = [
    Job(
        "the paper's appendix B",
        "251×251, 4 tables",
        appendix_b,
        Call(our_tables),
        [
            peer(
                "scipy.stats.norm, the costs alone",
                "scipy.stats",
                lambda data: scipy_cost(data.sigma[:, None], 8, data.sigma, 8),
                tables_from_costs,
            )
        ],
        lambda data, tables: np.array(tables),
        goal=5,
    ),
    two_parameter_job(41),
    two_parameter_job(251),
    Job(
        "GRM, continuous parameter",
        "σ from 0.5 to 3",
        lambda rng: {"scan": np.linspace(0.5, 3, 1001)},
        Call(
            lambda data: cd.globally_robust(cd.gaussian_detection_cost(), bounds=(0.5, 3)),
            lambda result, data: result.design,
        ),
        [peer("SciPy minimize_scalar over a scan", "scipy.optimize", scalar_search)],
        lambda data, design: (
            scipy_cost(design, 8, data.scan, 8) - scipy_cost(data.scan, 8, data.scan, 8)
        ).max(),
    ),
]
