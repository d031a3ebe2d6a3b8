"""What the queries of a set return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from convexdet._core.base.arrays import set_fields
from convexdet._core.detectors.bins import find_bins
from convexdet._core.entropy.expectations import expectation
from convexdet._inputs import FloatArray
from convexdet._options import Report
from convexdet._result import Result, cached_property, read_only
from convexdet.distributions._support import Function, as_function, on_line, ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Distribution(Result):
    """A probability distribution on finitely many points.

    Attributes
    ----------
    support : ndarray of shape (n,) or (n, d)
    p : ndarray of shape (n,)
        The probability of each point.
    report : Report

    Examples
    --------
    >>> import convexdet as cd
    >>> die = cd.DistributionSet([1, 2, 3, 4, 5, 6]).with_mean(4.5, 4.5).max_entropy()
    >>> die.p.round(4)
    array([0.0544, 0.0788, 0.1142, 0.1654, 0.2398, 0.3475])
    >>> round(die.expect(lambda x: x > 4), 4)
    0.5873
    """

    _shown = ("support", "p", "entropy")
    support: FloatArray
    p: FloatArray
    report: Report

    @cached_property
    def cdf(self) -> FloatArray:
        """P(X ≤ support[i]) for each i."""
        order, last = ranking(on_line(self.support, "cdf"))
        return read_only(np.minimum(self.p[order].cumsum(), 1.0)[last])

    @cached_property
    def entropy(self) -> float:
        """−Σ p log p, in nats."""
        positive = self.p[self.p > 0]
        return abs(float((positive * np.log(positive)).sum()))

    def expect(self, f: Function) -> float:
        """E f(X), for a callable on the support or an array of its n values."""
        return expectation(as_function(f, self.support, "f"), self.p)

    def sample(
        self, size: int | tuple[int, ...] | None = None, rng: int | np.random.Generator | None = None
    ) -> FloatArray:
        """Independent draws from the support. ``rng`` is a seed or a ``Generator``."""
        uniforms = np.asarray(np.random.default_rng(rng).random(size))
        return self.support.take(find_bins(self._edges, uniforms), axis=0)

    @cached_property
    def _edges(self) -> FloatArray:
        """Just under the running sums, so that no uniform in [0, 1) draws a point without mass."""
        sums = self.p.cumsum()
        return np.asarray(np.nextafter(sums[:-1] / sums[-1], -1.0))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the probabilities."""
        from convexdet._plots import distribution

        return distribution(self, ax)


class _Pair(tuple[Any, Any]):
    """(lower, upper), with the further fields of a result."""

    report: Report

    def __new__(cls, lower: Any, upper: Any, fields: dict[str, Any]) -> Self:
        fields["lower"], fields["upper"] = lower, upper
        return set_fields(tuple.__new__(cls, (lower, upper)), fields)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, Any, dict[str, Any]]]:
        return type(self), (self[0], self[1], self.__dict__)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} are immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} are immutable")


class Bounds(_Pair):
    """The least and the most that a quantity can be; it unpacks as ``(lower, upper)``.

    Attributes
    ----------
    lower, upper : float
    argmin, argmax : Distribution
        Members of the set that attain them.
    report : Report
    """

    lower: float
    upper: float
    argmin: Distribution
    argmax: Distribution

    def __repr__(self) -> str:
        return f"Bounds(lower={self.lower:.10g}, upper={self.upper:.10g})"


class CdfBounds(_Pair):
    """The least and the most that P(X ≤ support[i]) can be, for each i; it unpacks as ``(lower, upper)``.

    Attributes
    ----------
    lower, upper, support : ndarray of shape (n,)
    report : Report
    """

    lower: FloatArray
    upper: FloatArray
    support: FloatArray

    def __repr__(self) -> str:
        with np.printoptions(precision=6, threshold=40, linewidth=90):
            lower, upper = (np.array2string(side, prefix=" " * 10) for side in self)
        return f"CdfBounds(\n    lower={lower},\n    upper={upper},\n)"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the envelope."""
        from convexdet._plots import cdf_envelope

        return cdf_envelope(self, ax)
