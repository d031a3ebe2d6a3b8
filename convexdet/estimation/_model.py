"""What every fit shares: the regressors, their weights, and what is known about the coefficients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.base.arrays import extent, is_clean
from convexdet._core.fits.whiten import Correlated
from convexdet._inputs import (
    AnyMatrix,
    FloatArray,
    as_array,
    as_matrix,
    as_weights,
    column_names,
    is_sparse,
    require_same_order,
)
from convexdet._result import cached_property
from convexdet.estimation._densities import Gaussian
from convexdet.estimation._density import Density, Numbers, Part, as_density
from convexdet.estimation._limits import Limits, no_limits, read_limits
from convexdet.estimation._matrices import centered

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.terms.term import Term

# A result needs the regressors later, for its standard errors. Up to this size it keeps a copy; of larger
# ones, whose copy would cost as much as the fit, it keeps the caller's array and checks that it has not
# changed.
_COPIED_BYTES = 2**20
_MOST_NAMED = 12


class Estimate(NamedTuple):
    """What a solver found. ``residuals`` is the target, or zero where there is none, less the predictor."""

    status: int
    coef: FloatArray
    intercept: float
    residuals: FloatArray
    dependent: tuple[int, ...]


class Model:
    """The predictor is ``intercept * ones + A @ coef``. ``A`` leaves out the rows of weight zero."""

    ones: FloatArray | None = None  # None stands for all ones
    weights: FloatArray | None = None
    prior: Density | None = None
    limits: Limits | None = None
    names: tuple[str, ...] | None = None
    kept: NDArray[np.bool_] | None = None  # the rows of positive weight, unless all are

    def __init__(self, A: Any, intercept: bool) -> None:
        self.A = self.all_rows = A
        self.intercept = intercept

    def but(self, **changes: Any) -> Model:
        """A copy with other fields."""
        other = Model(self.A, self.intercept)
        other.__dict__.update(self.__dict__, **changes)
        other.__dict__.pop("column_part", None)
        other.__dict__.pop("all_limits", None)
        return other

    def select(self, values: Any) -> Any:
        """The kept rows of what has an entry for each row, or is one number."""
        return values if self.kept is None or np.ndim(values) == 0 else values[self.kept]

    @property
    def mass(self) -> float:
        """The number of observations."""
        return self.A.shape[0] if self.weights is None else extent(self.weights)[2]

    @property
    def row_weights(self) -> Numbers:
        return 1.0 if self.weights is None else self.weights

    @property
    def is_free(self) -> bool:
        return self.prior is None and self.limits is None

    @property
    def has_traded_prior(self) -> bool:
        """Whether there is a prior that does more than bound the coefficients."""
        return self.prior is not None and not self.prior._is_flat

    @property
    def may_be_borrowed(self) -> bool:
        """Whether the regressors may still be the caller's own array."""
        return type(self.all_rows) is np.ndarray and self.all_rows.nbytes > _COPIED_BYTES

    @property
    def is_wide(self) -> bool:
        rows, columns = self.A.shape
        return columns + self.intercept > rows  # type: ignore[no-any-return]

    @cached_property
    def all_limits(self) -> Limits:
        return self.limits or no_limits(self.A.shape[1])

    @cached_property
    def column_part(self) -> Part:
        """The prior, within the bounds. Its lower limits may lie above its upper ones."""
        part = Part() if self.prior is None else self.prior._part(self.A.shape[1], self.prior.loc, 1.0, 1.0)
        limits = self.all_limits
        lower, upper = np.maximum(part.lower, limits.lower), np.minimum(part.upper, limits.upper)
        return Part(part.term, part.kinks, lower, upper, part.spread, part.tails)

    def columns_without_room(self) -> NDArray[np.intp]:
        """Those whose bounds leave no value that the prior allows. A barrier does not allow its own ends."""
        part, prior = self.column_part, self.prior
        is_shut = np.greater(part.lower, part.upper)
        if prior is not None and part.term is not None and not prior._has_wall:
            own = prior._part(self.A.shape[1], prior.loc, 1.0, 1.0)
            is_shut |= (part.lower == own.upper) | (part.upper == own.lower)
        return np.flatnonzero(is_shut)

    @property
    def limits_with_prior(self) -> Limits:
        """The limits, with the prior's domain among the bounds."""
        part = self.column_part
        return self.all_limits._replace(lower=np.asarray(part.lower), upper=np.asarray(part.upper))

    def within_prior(self) -> Model:
        """A copy that keeps only the prior's domain, among its bounds."""
        is_boxed = self.prior is not None and self.prior.cov is None
        return self.but(prior=None, limits=self.limits_with_prior if is_boxed else self.limits)

    def __getstate__(self) -> dict[str, Any]:
        return self.but().__dict__

    def origin(self) -> FloatArray:
        """The coefficients that the prior and the bounds alone suggest."""
        mode = 0.0 if self.prior is None else self.prior.loc + self.prior._mode
        if self.limits is None:
            return np.zeros(self.A.shape[1]) + mode
        return np.minimum(np.maximum(mode, self.column_part.lower), self.column_part.upper)

    def knowledge(self) -> tuple[Term | None, tuple[Any, ...] | None, Numbers]:
        """The prior's smooth term; its kinks, the bounds and the constraints as hinges; and its mode."""
        prior, limits = self.prior, self.limits
        if prior is None:
            return None, limits and ((), *limits), 0.0
        if isinstance(prior, Gaussian) and prior.cov is not None:
            return Correlated(prior._root, prior.loc), limits and ((), *limits), prior.loc
        part, mode = prior._part(self.A.shape[1], prior.loc, 1.0, 1.0), prior.loc + prior._mode
        if part.term is not None:  # which keeps its own domain
            return part.term, limits and ((), *limits), mode
        if limits is None:
            return None, (part.kinks, part.lower, part.upper, None, None, None), mode
        return None, (part.kinks, *self.limits_with_prior), mode

    def hinges(self) -> tuple[Any, ...] | None:
        return self.knowledge()[1]

    def centered(self) -> tuple[Any, FloatArray]:
        """A less a typical entry of each column, and those entries, if the intercept can make up for them."""
        return (
            centered(self.A) if self.intercept and self.ones is None else (self.A, np.zeros(self.A.shape[1]))
        )

    def predictor(self, coef: FloatArray, intercept: float) -> FloatArray:
        return self.A @ coef + intercept * (1.0 if self.ones is None else self.ones)  # type: ignore[no-any-return]

    def label(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    def listing(self, columns: Any) -> str:
        """Some columns in words, by name if they have names."""
        return listing("column", [str(j) if self.names is None else repr(self.names[j]) for j in columns])


def listing(noun: str, names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"{noun}{'s' * (len(names) > 1)} {', '.join(names[:_MOST_NAMED])}{more}"


def read_model(
    A: Any, name: str, intercept: Any, prior: Any, weights: Any, bounds: Any, constraints: Any
) -> Model:
    """Check what the caller gave. A vector is one column."""
    matrix = A if is_clean(A, 2) else as_regressors(A, name)
    rows, columns = matrix.shape
    if not rows:
        raise ValueError(f"{name} must have at least one row")
    if intercept is not True and intercept is not False:
        if intercept not in (0, 1):
            raise ValueError(f"intercept must be True or False, not {intercept!r}")
        intercept = bool(intercept)
    if not (columns or intercept):
        raise ValueError(f"{name} must have at least one column, unless there is an intercept")
    is_small = type(matrix) is np.ndarray and 8 * rows * columns <= _COPIED_BYTES
    model = Model(matrix.copy() if is_small else matrix, intercept)
    if matrix is not A:
        model.names = (
            (str(A.name),) if getattr(A, "name", None) is not None and A.ndim == 1 else column_names(A)
        )
    if prior is not None:
        model.prior = as_density(prior, "prior", columns)
        for parameter, value in model.prior._labelled:
            require_same_order(model.names, value, f"the prior's {parameter}")
    if bounds is not None or constraints is not None:
        model.limits = read_limits(bounds, constraints, columns, model.names)
    if weights is not None:
        weights = as_weights(weights, "weights", rows)
        if not extent(weights)[0]:
            model.kept = weights > 0
            model.A = model.A[np.flatnonzero(model.kept)]
        model.weights = model.select(weights).copy()
    return model


def as_regressors(A: Any, name: str) -> AnyMatrix:
    if is_sparse(A):
        return as_matrix(A.reshape((-1, 1)) if A.ndim == 1 else A, name, keep_rows=True)
    array = as_array(A, name)
    return array if array.ndim == 2 else as_matrix(array[:, None] if array.ndim == 1 else array, name)
