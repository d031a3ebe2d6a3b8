"""The named densities."""

from __future__ import annotations

from math import erf, exp, inf, lgamma, log, pi, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.fits.whiten import cholesky_root, whiten
from convexdet._core.logdet.symmetric import is_symmetric
from convexdet._core.terms import catalogue
from convexdet._core.terms.term import Scaled, Term
from convexdet._inputs import FloatArray, as_dense_matrix, as_number, require
from convexdet.estimation._density import Density, Numbers, Part, as_positive
from convexdet.estimation._matrices import median

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SQUARE = catalogue.Huber(inf)
_NORMAL_QUARTILE = 0.6745  # to the four digits that R's rlm uses, so that the scales agree
_ASYMMETRY = 1e-6  # of a covariance, relative to its diagonal: what single precision leaves
_STIRLING_FROM = 1e4  # past this, a difference of log-gammas has lost more than their series omits


class Gaussian(Density):
    """Normal: φ(v) = v² / (2 scale²), or vᵀ cov⁻¹ v / 2. As noise it gives least squares; as a prior, ridge.

    Parameters
    ----------
    scale : float or array_like, optional
        The standard deviation. For noise it is estimated if left out.
    cov : array_like of shape (k, k), optional
        In place of ``scale``, the covariance of correlated noise or coefficients. `penalty`, `logpdf` and
        `pdf` then take whole vectors, along the last axis.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Gaussian(2.0).penalty([0, 2, 4]))
    [0.  0.5 2. ]
    """

    _is_smooth = True
    _shown = ("cov",)
    _root: FloatArray  # upper triangular, with cov = rootᵀ root

    def __init__(
        self, scale: ArrayLike | None = None, *, cov: ArrayLike | None = None, loc: ArrayLike = 0.0
    ) -> None:
        super().__init__(scale, loc=loc)
        if cov is not None:
            if scale is not None:
                raise ValueError("give a Gaussian either scale or cov, not both")
            matrix = _as_covariance(cov)
            self.__setstate__({"cov": matrix, "_root": cholesky_root(matrix)})
            self._keep_labels("cov", cov)

    def _penalty(self, v: FloatArray) -> FloatArray:
        if self.cov is None:
            return super()._penalty(v)
        if v.shape[-1:] != (len(self.cov),):
            raise ValueError(
                f"v must have {len(self.cov)} entries along its last axis, but has shape {v.shape}"
            )
        white = whiten(self._root, v.reshape(-1, len(self.cov)).T)
        return np.reshape(0.5 * np.sum(white**2, axis=0), v.shape[:-1])

    def _standard_form(self) -> tuple[Term, Numbers, float]:
        return SQUARE, 1.0 / self._unit, 1.0

    def _log_normalizer(self) -> Any:
        if self.cov is None:
            return np.log(sqrt(2 * pi) * self._unit)
        return np.log(sqrt(2 * pi) * np.diag(self._root)).sum()

    def _estimate_scale(self, v: FloatArray, weights: FloatArray | None) -> float:
        largest = float(np.max(np.abs(v))) or 1.0
        return largest * sqrt(np.average((v / largest) ** 2, weights=weights))


class Laplace(Density):
    """φ(v) = abs(v) / scale. As noise it gives least absolute deviations; as a prior, exact zeros.

    Parameters
    ----------
    scale : float or array_like, optional
        For noise it is estimated if left out.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Laplace(0.5).pdf(0.0))
    1.0
    """

    _kinks = ((0.0, -1.0, 1.0),)

    def _log_normalizer(self) -> Any:
        return np.log(2 * self._unit)


class Uniform(Density):
    """φ(v) = 0 up to abs(v) = scale, then infinite. As noise it gives Chebyshev's fit; as a prior, bounds.

    Parameters
    ----------
    scale : float or array_like, optional
        The half-width. For noise it is estimated if left out, as the least that fits.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Uniform(2.0).pdf([1, 3]))
    [0.25 0.  ]
    """

    _is_flat = True
    _scale_is_factor = False

    def _domain(self) -> tuple[Numbers, Numbers]:
        return -self._unit, self._unit

    def _log_normalizer(self) -> Any:
        return np.log(2 * self._unit)

    def _estimate_scale(self, v: FloatArray, weights: FloatArray | None) -> float:
        return float(np.max(np.abs(v)))


class Quantile(Density):
    """Asymmetric Laplace: φ(v) = max(τv, (τ − 1)v) / scale. As noise it gives quantile regression.

    Parameters
    ----------
    tau : float
        Strictly between 0 and 1: the share of the mass, and of the residuals, below ``loc``.
    scale : float or array_like, optional
        For noise it is estimated if left out.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Quantile(0.75, 1.0).penalty([-1, 1]))
    [0.25 0.75]
    """

    tau: float
    _shown = ("tau",)

    def __init__(self, tau: float, scale: ArrayLike | None = None, *, loc: ArrayLike = 0.0) -> None:
        super().__init__(scale, loc=loc)
        tau = as_number(tau, "tau")
        if not 0 < tau < 1:
            raise ValueError(f"tau must lie strictly between 0 and 1, but it is {tau}")
        self.__dict__.update(tau=tau, _kinks=((0.0, tau - 1.0, tau),))

    def _log_normalizer(self) -> Any:
        return np.log(self._unit / (self.tau * (1 - self.tau)))


class Huber(Density):
    """With u = v / scale: φ = u² / 2 up to abs(u) = delta, and delta (abs(u) − delta / 2) beyond.

    Parameters
    ----------
    delta : float, default 1.345
        The default keeps 95% of the efficiency of least squares under normal noise.
    scale : float or array_like, optional
        For noise, if left out, it is the median absolute residual over 0.6745, iterated with the fit.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Huber(1.0, scale=1.0).penalty([1, 3]))
    [0.5 2.5]
    """

    delta: float
    _is_smooth = True
    _scale_is_factor = False
    _shown = ("delta",)

    def __init__(self, delta: float = 1.345, scale: ArrayLike | None = None, *, loc: ArrayLike = 0.0) -> None:
        super().__init__(scale, loc=loc)
        self.__dict__["delta"] = as_positive(as_number(delta, "delta"), "delta")

    def _standard_form(self) -> tuple[Term, Numbers, float]:
        return catalogue.Huber(self.delta), 1.0 / self._unit, 1.0

    def _part(self, count: int, center: Numbers, sign: float, weights: Numbers) -> Part:
        tails = Scaled(SQUARE, count, center, 1.0 / self._unit, weights), weights * self.delta / self._unit
        return super()._part(count, center, sign, weights)._replace(tails=tails)

    def _log_normalizer(self) -> Any:
        middle = sqrt(2 * pi) * erf(self.delta / sqrt(2))
        return np.log(self._unit * (middle + 2 * exp(-0.5 * self.delta * self.delta) / self.delta))

    def _estimate_scale(self, v: FloatArray, weights: FloatArray | None) -> float:
        return _median(np.abs(v), weights) / _NORMAL_QUARTILE


class Deadzone(Density):
    """Flat in the middle, with exponential tails: φ(v) = max(abs(v) − width, 0) / scale.

    Parameters
    ----------
    width : float
        Half the width of the flat part, in the units of v.
    scale : float or array_like, optional
        For noise it is estimated if left out.
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(Deadzone(1.0, scale=2.0).penalty([0.5, 3]))
    [0. 1.]
    """

    width: float
    _shown = ("width",)

    def __init__(self, width: float, scale: ArrayLike | None = None, *, loc: ArrayLike = 0.0) -> None:
        super().__init__(scale, loc=loc)
        width = as_number(width, "width")
        if width < 0:
            raise ValueError(f"width must be 0 or more, but it is {width}")
        kinks = ((-width, -1.0, 0.0), (width, 0.0, 1.0)) if width else Laplace._kinks
        self.__dict__.update(width=width, _kinks=kinks)

    def _log_normalizer(self) -> Any:
        return np.log(2 * (self.width + self._unit))

    def _estimate_scale(self, v: FloatArray, weights: FloatArray | None) -> float:
        excess = super()._estimate_scale(v, weights)
        return (excess + sqrt(excess) * sqrt(excess + 4 * self.width)) / 2  # s² = excess (s + width)

    def _total_log_density(self, v: FloatArray, weights: FloatArray | None) -> float:
        if self.width and np.all(self._unit == 0):  # without tails it is uniform
            return Uniform(self.width, loc=self.loc)._total_log_density(v, weights)
        return super()._total_log_density(v, weights)


class LogBarrier(Density):
    """φ(v) = −limit² log(1 − (v / limit)²): near v² for small v, and infinite from ``limit`` on.

    Parameters
    ----------
    limit : float
    loc : float or array_like, default 0

    Examples
    --------
    >>> print(LogBarrier(1.0).pdf([0, 1]).round(6))
    [0.75 0.  ]
    """

    limit: float
    _is_smooth = True
    _has_scale = False
    _is_barrier = True
    _shown = ("limit",)

    def __init__(self, limit: float, *, loc: ArrayLike = 0.0) -> None:
        super().__init__(loc=loc)
        self.__dict__["limit"] = as_positive(as_number(limit, "limit"), "limit")

    def _domain(self) -> tuple[Numbers, Numbers]:
        return -self.limit, self.limit

    def _spread(self) -> Numbers:
        return min(self.limit, 1.0)

    def _standard_form(self) -> tuple[Term, Numbers, float]:
        return catalogue.Barrier(), 1.0 / self.limit, self.limit**2

    def _log_normalizer(self) -> float:
        power = self.limit**2  # Z = limit √π Γ(power + 1) / Γ(power + 3/2)
        if power > _STIRLING_FROM:
            return 0.5 * log(pi) - (3 - 1 / power) / (8 * power)
        return log(self.limit * sqrt(pi)) + lgamma(power + 1) - lgamma(power + 1.5)


def _as_covariance(cov: ArrayLike) -> FloatArray:
    matrix = as_dense_matrix(cov, "cov")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"cov must be square, but has shape {matrix.shape}")
    if is_symmetric(matrix):
        return matrix.copy()
    deviation = np.sqrt(np.abs(np.diag(matrix)))
    require(
        np.abs(matrix - matrix.T) <= _ASYMMETRY * np.outer(deviation, deviation),
        matrix,
        "cov",
        "be symmetric",
    )
    return (matrix + matrix.T) / 2


def _median(values: FloatArray, weights: FloatArray | None) -> float:
    """With whole weights, the median of the values repeated."""
    if weights is None:
        return median(values)
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())
