"""Limits f' R f <= 1 alone. They change the law of the combinations f'x, and S only within their span."""

from collections.abc import Iterator

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray
from convexdet.covariance.barrier import fit_by_barrier
from convexdet.covariance.estimate import Estimate, checked
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.limits import Limit, MaxVariance
from convexdet.covariance.sample import Sample


def capped(
    sample: Sample, S: FloatArray, limits: tuple[Limit, ...], monitor: Monitor
) -> Iterator[tuple[Estimate, list[Limit]]]:
    """The best estimates under the cap that Y breaks most, and then under all. S is the inverse of Y."""
    caps = [limit for limit in limits if isinstance(limit, MaxVariance)]
    variances = [cap.violation(S, sample.Y) + 1 for cap in caps]
    if max(variances, default=0) <= 1:
        return
    worst = caps[np.argmax(variances)]
    precision = S + (1 - 1 / max(variances)) * np.outer(worst.root, worst.root)
    estimate = checked(precision, [worst], monitor)
    if estimate.converged and worst.violation(*estimate[:2]) >= -monitor.tol:
        yield estimate, [worst]
    if 1 < len(caps) < sample.n and not sample.is_singular:
        yield _within_span(sample, S, caps, monitor), [*caps]


def _within_span(sample: Sample, S: FloatArray, caps: list[MaxVariance], monitor: Monitor) -> Estimate:
    """Solve for as many combinations as there are caps, chosen to have the sample covariance I."""
    root, identity = sample.scale[:, None] * np.linalg.cholesky(sample.correlation), np.eye(len(caps))
    span, coordinates = np.linalg.qr(root.T @ np.hstack([cap.root for cap in caps]))
    limits = tuple(MaxVariance(k, c, 1.0) for k, c in enumerate(coordinates.T))
    small = fit_by_barrier(Sample(identity), Knowledge(0 * identity, limits), monitor)
    loadings = root @ span
    monitor.dual_residual *= np.abs(loadings).sum(axis=1).max() ** 2  # a bound, in the units of Y
    combinations = S @ loadings
    precision = S + combinations @ (small.precision - identity) @ combinations.T
    estimate = checked(precision, caps, monitor)
    return estimate._replace(converged=estimate.converged and small.converged)
