"""What `fit_covariance` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.logdet.inverse import log_det
from convexdet._inputs import FloatArray
from convexdet._result import Result, cached_property

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from convexdet._options import Report


class CovarianceFit(Result):
    """A maximum-likelihood covariance matrix.

    Attributes
    ----------
    precision : ndarray of shape (n, n)
        S: symmetric, positive definite, and exactly zero where ``zeros`` or ``l1`` make it so.
    covariance : ndarray of shape (n, n)
        R, the inverse of S.
    mean : ndarray of shape (n,) or None
        As given or estimated. None if there were neither samples nor a ``mean``.
    n_samples : float or None
        N, where it is known.
    names : tuple of str or None
        The columns of a data frame.
    objective : float
        What was minimized: tr(SY) − log det S + Σ l1ᵢⱼ abs(Sᵢⱼ).
    report : Report
        Its ``gap`` bounds how far ``objective`` is above the least. ``primal_residual`` is the most by
        which a limit is broken, in that limit's units, and ``dual_residual`` the largest entry of the
        Lagrangian's gradient in S, in the units of Y.
    """

    precision: FloatArray
    covariance: FloatArray
    mean: FloatArray | None
    n_samples: float | None
    names: tuple[str, ...] | None
    report: Report
    _trace: float  # tr(SY)
    _penalty: float

    _shown = ("precision", "covariance", "mean", "log_likelihood")

    @cached_property
    def _misfit(self) -> float:
        return self._trace - log_det(self.precision)

    @property
    def objective(self) -> float:
        return self._misfit + self._penalty

    @property
    def log_likelihood(self) -> float | None:
        """The Gaussian log-likelihood of the samples, without the penalty. None unless N is known."""
        if self.n_samples is None:
            return None
        return -0.5 * self.n_samples * (self._misfit + len(self.precision) * float(np.log(2 * np.pi)))

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The pairs i < j with Sᵢⱼ ≠ 0, in order: the variables that are dependent given all the others."""
        rows, columns = np.nonzero(np.triu(self.precision, 1))
        return list(zip(rows.tolist(), columns.tolist(), strict=True))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the graph of the precision matrix. Needs the ``plot`` extra."""
        from convexdet._plots import precision_graph

        return precision_graph(self.precision, self.names, ax)
