"""The public call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.symmetric import trace_of_product
from convexdet._errors import not_converged
from convexdet.covariance.estimate import UndecidedError
from convexdet.covariance.knowledge import Knowledge, read_basis, read_limits, read_penalty
from convexdet.covariance.result import CovarianceFit
from convexdet.covariance.routes import solve
from convexdet.covariance.sample import read_sample

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options

_NEARLY_SINGULAR = (
    "the sample covariance is singular, and the maximizer, if there is one, is too near singular to find; "
    "a larger l1 or lower, or a smaller max_condition, would help"
)


def fit_covariance(
    samples: ArrayLike | None = None,
    *,
    sample_covariance: ArrayLike | None = None,
    n_samples: float | None = None,
    mean: ArrayLike | None = None,
    zeros: ArrayLike | Iterable[tuple[int, int] | tuple[str, str]] | None = None,
    l1: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    max_condition: float | None = None,
    max_variance: Iterable[tuple[ArrayLike, float]] | None = None,
    constraints: Iterable[tuple[ArrayLike, float | None, float | None]] | None = None,
    basis: Iterable[ArrayLike] | None = None,
    **options: Unpack[Options],
) -> CovarianceFit:
    """Estimate a Gaussian covariance R, and its inverse S, by maximum likelihood under prior knowledge.

    With Y the sample covariance, it solves::

        maximize  log det S − tr(SY) − Σ_{i≠j} l1ᵢⱼ |Sᵢⱼ|

    over the matrices that the knowledge allows. Its kinds combine freely, except ``basis`` with ``zeros`` or
    ``l1``.

    Parameters
    ----------
    samples : array_like of shape (N, n), optional
        One sample to a row. Y divides by N.
    sample_covariance : array_like of shape (n, n), optional
        Y itself, in place of ``samples``.
    n_samples : int, optional
        The N behind ``sample_covariance``. Only ``log_likelihood`` needs it.
    mean : float or array_like of shape (n,), optional
        The known mean. It is estimated unless given.
    zeros : pairs or boolean array of shape (n, n), optional
        Where Sᵢⱼ = Sⱼᵢ = 0. A pair holds two indices, or two column names of a data frame.
    l1 : float or array_like of shape (n, n), optional
        The penalty on each entry off the diagonal, in the units of Y.
    lower, upper : float or array_like of shape (n, n), optional
        lower ⪯ R ⪯ upper, in the order of semidefinite matrices. A number stands for that multiple of I.
    max_condition : float, optional
        The limit on R's largest eigenvalue over its least.
    max_variance : list of (c, alpha), optional
        cᵀRc ≤ alpha for each.
    constraints : list of (M, lower, upper), optional
        lower ≤ tr(MS) ≤ upper for each. ``None`` leaves a side open.
    basis : list of array_like of shape (n, n), optional
        Symmetric matrices Bₖ with S = Σ xₖBₖ.
    **options
        See `Options`. ``tol`` limits the duality gap, which does not depend on the variables' units.

    Returns
    -------
    CovarianceFit

    Raises
    ------
    UnboundedError
        If Y is singular and the knowledge does not make up for it. S can grow along ``direction``.
    InfeasibleError
        If the knowledge contradicts itself. ``conflict`` lists the keywords at fault.
    MemoryError
        If the knowledge needs the barrier method and leaves more than 12,000 unknowns.

    References
    ----------
    Boyd and Vandenberghe, *Convex Optimization*, section 7.1.1.

    Examples
    --------
    Four variables on a cycle: each is independent of the opposite one, given the other two.

    >>> Y = [[10, 1, 5, 4], [1, 10, 2, 6], [5, 2, 10, 3], [4, 6, 3, 10]]
    >>> fit = fit_covariance(sample_covariance=Y, zeros=[(0, 2), (1, 3)])
    >>> fit.covariance.round(2)
    array([[10.  ,  1.  ,  1.31,  4.  ],
           [ 1.  , 10.  ,  2.  ,  0.87],
           [ 1.31,  2.  , 10.  ,  3.  ],
           [ 4.  ,  0.87,  3.  , 10.  ]])
    >>> fit.edges
    [(0, 1), (0, 3), (1, 2), (2, 3)]
    """
    monitor = Monitor(options)
    if basis is not None and (zeros is not None or l1 is not None):
        raise ValueError("basis does not combine with zeros or l1: build the zeros into its matrices")
    sample = read_sample(samples, sample_covariance, n_samples, mean)
    knowledge = Knowledge(
        read_penalty(sample, zeros, l1),
        read_limits(sample, lower, upper, max_condition, max_variance, constraints),
        None if basis is None else read_basis(sample, basis),
    )
    try:
        precision, covariance, converged = solve(sample, knowledge, monitor)
    except UndecidedError:
        precision, covariance, converged = np.diag(sample.scale**-2), np.diag(sample.scale**2), False
        monitor.gap = np.inf
    fit = CovarianceFit(
        precision=precision,
        covariance=covariance,
        mean=sample.mean,
        n_samples=sample.count,
        names=sample.names,
        _trace=trace_of_product(precision, sample.Y),
        _penalty=0.0 if l1 is None else knowledge.cost(precision),
        report=monitor.report(),
    )
    if not converged:
        raise not_converged(monitor.stop_reason or (_NEARLY_SINGULAR if sample.is_singular else None), fit)
    return fit
