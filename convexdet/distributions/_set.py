"""The set of distributions that agree with what is known."""

from __future__ import annotations

from copy import copy
from math import inf, log
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from convexdet._core.base.arrays import extent, set_fields
from convexdet._core.base.monitor import Monitor
from convexdet._inputs import (
    FloatArray,
    as_array,
    as_limits,
    as_matrix,
    as_number,
    as_vector,
    as_weights,
    is_sparse,
    normalized,
    require,
    require_same_index,
)
from convexdet._options import Options
from convexdet._result import Result, cached_property
from convexdet.distributions import _knowledge as kinds
from convexdet.distributions import _queries as queries
from convexdet.distributions import _support as checks
from convexdet.distributions._region import Region
from convexdet.distributions._results import Bounds, CdfBounds, Distribution
from convexdet.distributions._support import Function

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Pmf: TypeAlias = ArrayLike | Distribution

_ENTROPY_ROUNDING = 1e-14  # an entropy this close to log n asks for the uniform distribution


class DistributionSet(Result):
    """The distributions on a finite support that agree with what is known about them.

    A new set holds every distribution. Each ``with_…`` method returns a smaller set, and takes a ``name`` by
    which errors refer to it. A function or an event is a callable on the support, or an array of its n
    values. A limit of ``None`` is open. Every query works on every set, takes the `Options`, and raises
    `InfeasibleError` if the set is empty.

    Parameters
    ----------
    support : array_like of shape (n,) or (n, d)
        The values, in any order, or points. Points have no mean, variance or CDF.

    References
    ----------
    Boyd and Vandenberghe, *Convex Optimization*, section 7.2.

    Examples
    --------
    >>> import numpy as np, convexdet as cd
    >>> known = (cd.DistributionSet(np.linspace(-1, 1, 100))
    ...          .with_mean(-0.1, 0.1)
    ...          .with_expectation(lambda x: x**2, 0.5, 0.6)
    ...          .with_expectation(lambda x: 3 * x**3 - 2 * x, -0.3, -0.2)
    ...          .with_probability(lambda x: x < 0, 0.3, 0.4))
    >>> round(known.max_entropy().entropy, 8)
    4.38629434
    >>> lower, upper = known.cdf_bounds()
    >>> print(f"{lower[24]:.8f} {upper[24]:.8f}")
    0.16889516 0.40000000
    """

    support: FloatArray
    _knowledge: tuple[kinds.Knowledge, ...]
    _labelled: Any  # the support as given, if that has a pandas index, or None

    def __init__(self, support: ArrayLike) -> None:
        labelled = copy(support) if hasattr(support, "iloc") else None
        set_fields(self, {"support": checks.as_support(support), "_knowledge": (), "_labelled": labelled})

    def with_expectation(
        self, f: Function, lower: float | None, upper: float | None, *, name: str = "with_expectation"
    ) -> DistributionSet:
        """Add lower ≤ E f(X) ≤ upper."""
        values = checks.as_function(self._aligned(f, "f"), self.support, "f")
        return self._and(kinds.Expectations(name, ((values, *checks.as_interval(lower, upper)),)))

    def with_mean(
        self, lower: float | None, upper: float | None, *, name: str = "with_mean"
    ) -> DistributionSet:
        """Add lower ≤ E X ≤ upper."""
        values = checks.on_line(self.support, "with_mean")
        return self._and(kinds.Expectations(name, ((values, *checks.as_interval(lower, upper)),)))

    def with_probability(
        self, event: Function, lower: float | None, upper: float | None, *, name: str = "with_probability"
    ) -> DistributionSet:
        """Add lower ≤ P(event) ≤ upper."""
        values = checks.as_event(self._aligned(event, "event"), self.support, "event")
        return self._and(kinds.Expectations(name, ((values, *checks.as_probability_interval(lower, upper)),)))

    def with_conditional(
        self,
        event: Function,
        given: Function,
        lower: float | None,
        upper: float | None,
        *,
        name: str = "with_conditional",
    ) -> DistributionSet:
        """Add lower ≤ P(event | given) ≤ upper. Distributions with P(given) = 0 comply."""
        both, condition = self._conditional_events(event, given)
        low, high = checks.as_probability_interval(lower, upper)
        sides = (both - max(low, 0.0) * condition, 0.0, inf), (both - min(high, 1.0) * condition, -inf, 0.0)
        return self._and(kinds.Expectations(name, ((sides[0][0], 0.0, 0.0),) if low == high else sides))

    def with_linear(
        self, A: Any, lower: ArrayLike | None, upper: ArrayLike | None, *, name: str = "with_linear"
    ) -> DistributionSet:
        """Add lower ≤ A p ≤ upper, for a dense or sparse A with n columns."""
        matrix = as_matrix(A if is_sparse(A) else np.atleast_2d(as_array(A, "A")), "A")
        if matrix.shape[1] != len(self.support):
            raise ValueError(f"A must have {len(self.support)} columns, but has shape {matrix.shape}")
        return self._and(kinds.linear_limits(name, matrix, *as_limits(lower, upper, matrix.shape[0])))

    def with_band(
        self, lower: ArrayLike | None, upper: ArrayLike | None, *, name: str = "with_band"
    ) -> DistributionSet:
        """Add lower[i] ≤ p[i] ≤ upper[i]; either limit may be one number."""
        require_same_index(support=self._labelled, lower=lower, upper=upper)
        low, high = as_limits(lower, upper, len(self.support))
        require(high >= 0, high, "upper", "be nonnegative")
        return self._and(kinds.Band(name, low.copy(), np.where(high < 1, high, inf)))

    def with_contamination(
        self, nominal: Pmf, epsilon: float, *, name: str = "with_contamination"
    ) -> DistributionSet:
        """Add p = (1 − epsilon) nominal + epsilon × any distribution."""
        pmf, share = self._pmf(nominal, "nominal"), checks.as_amount(epsilon, "epsilon", 1.0)
        return self._and(kinds.Contamination(name, pmf, share))

    def with_total_variation(
        self, nominal: Pmf, radius: float, *, name: str = "with_total_variation"
    ) -> DistributionSet:
        """Add ‖p − nominal‖₁ / 2 ≤ radius."""
        pmf, reach = self._pmf(nominal, "nominal"), min(checks.as_amount(radius, "radius"), 1.0)
        return self._and(kinds.TotalVariation(name, pmf, reach) if reach else kinds.Band(name, pmf, pmf))

    def with_samples(
        self, counts: ArrayLike, confidence: float = 0.95, *, name: str = "with_samples"
    ) -> DistributionSet:
        """Add limits on the CDF that hold with the given confidence, from counts of independent samples.

        Each of the n − 1 values of the CDF gets two-sided Clopper-Pearson limits at the level
        (1 − confidence) / (n − 1).
        """
        order, _ = checks.ranking(checks.on_line(self.support, "with_samples"))
        seen = as_weights(self._aligned(counts, "counts"), "counts", len(order))
        require(seen == seen.round(), seen, "counts", "be whole numbers")
        level = as_number(confidence, "confidence")
        if not 0 < level < 1:
            raise ValueError(f"confidence must lie strictly between 0 and 1, but it is {level}")
        return self._and(kinds.clopper_pearson(name, seen, order, level))

    def with_min_variance(self, beta: float, *, name: str = "with_min_variance") -> DistributionSet:
        """Add Var X ≥ beta. (An upper limit on the variance is not convex.)"""
        values, least = checks.on_line(self.support, "with_min_variance"), checks.as_amount(beta, "beta")
        return self._and(kinds.MinVariance(name, values, least) if least else kinds.Expectations(name, ()))

    def with_min_entropy(self, nats: float, *, name: str = "with_min_entropy") -> DistributionSet:
        """Add −Σ p log p ≥ nats."""
        n, least = len(self.support), checks.as_amount(nats, "nats")
        radius, uniform = log(n) - least, np.full(n, 1 / n)
        if abs(radius) <= _ENTROPY_ROUNDING:
            return self._and(kinds.Band(name, uniform, uniform))
        return self._and(
            kinds.MaxDivergence(name, uniform, radius) if least else kinds.Expectations(name, ())
        )

    def with_max_kl(self, q: Pmf, radius: float, *, name: str = "with_max_kl") -> DistributionSet:
        """Add KL(p ‖ q) = Σ p log(p / q) ≤ radius, in nats."""
        pmf, reach = self._pmf(q, "q"), checks.as_amount(radius, "radius")
        return self._and(kinds.MaxDivergence(name, pmf, reach) if reach else kinds.Band(name, pmf, pmf))

    def max_entropy(self, **options: Unpack[Options]) -> Distribution:
        """The member with the largest entropy −Σ p log p."""
        return queries.nearest(self._region, None, Monitor(options))

    def min_kl(self, q: Pmf, **options: Unpack[Options]) -> Distribution:
        """The member with the least KL(p ‖ q) = Σ p log(p / q). It is zero wherever q is.

        Examples
        --------
        >>> import convexdet as cd
        >>> cd.DistributionSet([0, 1, 2]).with_mean(0.75, None).min_kl([0.5, 0.5, 0]).p
        array([0.25, 0.75, 0.  ])
        """
        return queries.nearest(self._region, self._pmf(q, "q"), Monitor(options))

    def max_likelihood(self, counts: ArrayLike, **options: Unpack[Options]) -> Distribution:
        """The member with the largest Σ counts[i] log p[i].

        If every member gives the counts a likelihood of zero, the `InfeasibleError` names ``"counts"``.

        Examples
        --------
        >>> import convexdet as cd
        >>> cd.DistributionSet([0, 1, 2]).with_band(0.1, None).max_likelihood([6, 3, 0]).p.round(6)
        array([0.6, 0.3, 0.1])
        """
        seen = as_weights(self._aligned(counts, "counts"), "counts", len(self.support))
        return queries.most_likely(self._region, normalized(seen), Monitor(options))

    def bound(self, f: Function, **options: Unpack[Options]) -> Bounds:
        """The least and the most that E f(X) can be, with members that attain them.

        Examples
        --------
        >>> import convexdet as cd
        >>> cd.DistributionSet(range(11)).with_mean(2, 2).bound(lambda x: x >= 8)
        Bounds(lower=0, upper=0.25)
        """
        return queries.bound(
            self._region, checks.as_function(self._aligned(f, "f"), self.support, "f"), Monitor(options)
        )

    def conditional_bound(self, event: Function, given: Function, **options: Unpack[Options]) -> Bounds:
        """The least and the most that P(event | given) can be, over the members with P(given) > 0."""
        both, condition = self._conditional_events(event, given)
        return queries.conditional_bound(self._region, both, condition, Monitor(options))

    def cdf_bounds(self, **options: Unpack[Options]) -> CdfBounds:
        """The least and the most that P(X ≤ support[i]) can be, for each i on its own."""
        return queries.cdf_bounds(self._region, checks.on_line(self.support, "cdf_bounds"), Monitor(options))

    def contains(self, p: Pmf, tol: float = 1e-7) -> bool:
        """Whether p is a distribution in the set, to within ``tol`` on the scale of each function."""
        pmf = as_vector(self._aligned(p, "p"), "p", len(self.support))
        slack, (least, _, total) = checks.as_amount(tol, "tol"), extent(pmf)
        if least < -slack or abs(total - 1) > slack:
            return False
        return self._region.contains(normalized(np.maximum(pmf, 0.0)) if least < 0 else pmf / total, slack)

    def __repr__(self) -> str:
        names = ", ".join(piece.name for piece in self._knowledge) or "nothing"
        return f"<DistributionSet on {len(self.support)} points, knowing {names}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_region"}

    @cached_property
    def _region(self) -> Region:
        return Region(self.support, self._knowledge)

    def _and(self, knowledge: kinds.Knowledge) -> DistributionSet:
        if not isinstance(knowledge.name, str):
            raise ValueError(f"name must be a string, not {knowledge.name!r}")
        smaller = object.__new__(DistributionSet)
        fields = smaller.__dict__
        fields["support"], fields["_labelled"] = self.support, self._labelled
        fields["_knowledge"] = (*self._knowledge, knowledge)
        return smaller

    def _aligned(self, argument: Any, name: str) -> Any:
        """An argument with a value for each point, unless it labels the points otherwise."""
        if isinstance(argument, Distribution):
            if not np.array_equal(argument.support, self.support):
                raise ValueError(f"{name} must be a distribution on the support of this set")
            return argument.p
        if self._labelled is not None:
            require_same_index(support=self._labelled, **{name: argument})
        return argument

    def _pmf(self, values: Pmf, name: str) -> FloatArray:
        return checks.as_pmf(self._aligned(values, name), name, len(self.support))

    def _conditional_events(self, event: Function, given: Function) -> tuple[FloatArray, FloatArray]:
        require_same_index(event=event, given=given)
        condition = checks.as_event(self._aligned(given, "given"), self.support, "given")
        if not condition.any():
            raise ValueError("given must be true at some point of the support")
        return checks.as_event(self._aligned(event, "event"), self.support, "event") * condition, condition
