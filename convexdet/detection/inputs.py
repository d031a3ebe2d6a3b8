"""The arguments that detector designs share: models, uncertainties, priors and losses."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sized, ValuesView
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeGuard

import numpy as np

from convexdet._core.base.arrays import is_clean, transposed
from convexdet._core.detectors.scan import SUM_SLACK, differences, is_stochastic, stacked_models
from convexdet._inputs import (
    FloatArray,
    as_array,
    as_dense_matrix,
    as_floats,
    as_vector,
    column_names,
    require,
    require_same_index,
)
from convexdet._result import read_only

if TYPE_CHECKING:
    from collections.abc import Sequence

    from convexdet.distributions import DistributionSet

_LISTS = (list, tuple)
_WIDEST_VALUES = 1e150  # so that their squared differences are finite


def as_table(P: Any, name: str = "P") -> FloatArray:
    """A matrix with a column for each of two or more hypotheses. Its entries may be yet unchecked."""
    table: FloatArray = P if is_clean(P, 2, False) else _converted(P, name)
    if table.shape[1] < 2 or not len(table):
        raise ValueError(
            f"{name} must have a row for each outcome and a column for each of at least 2 hypotheses, "
            f"but has shape {table.shape}"
        )
    return table


def _converted(P: Any, name: str) -> FloatArray:
    if type(P) is np.ndarray and P.ndim == 2:
        rows = P.T  # a list of distributions, transposed, is the usual way to come by P
        return transposed(rows) if is_clean(rows, 2, False) else as_floats(P, name)
    if is_sets(P) or is_sets([P]):
        raise ValueError(
            f"{name} must be a matrix; give robust_detector, neyman_pearson or design_detector "
            "a list with a DistributionSet for each hypothesis"
        )
    table = as_dense_matrix(P, name)
    if table.size and (labels := column_names(P)) and not is_stochastic(table):
        refuse_model(table, name, labels)  # now, while the labels are known
    return table


def as_model(P: Any, name: str = "P") -> FloatArray:
    """A matrix whose columns are the distributions of the outcome under each hypothesis."""
    table = as_table(P, name)
    if not is_stochastic(table):
        refuse_model(table, name)
    return table


def refuse_model(P: FloatArray, name: str = "P", labels: Sequence[str] = ()) -> NoReturn:
    """Say why the columns of P are not distributions."""
    require(as_array(P, name) >= 0, P, name, "hold no negative probability")
    with np.errstate(over="ignore"):
        sums = P.sum(axis=0)
    j = int(np.argmax(np.minimum(np.abs(sums - 1), SUM_SLACK)))  # the first that is too far off
    column = f"{j} ({labels[j]!r})" if labels else j
    message = f"each column of {name} must sum to 1, but column {column} sums to {sums[j]:.10g}"
    if is_stochastic(np.ascontiguousarray(P.T)):
        message += f"; its rows do, so transpose it: {name} has a column for each hypothesis"
    elif sums[j] > 1 and np.array_equal(P, P.round()):
        message += "; divide counts by their totals, or give them to DistributionSet.with_samples"
    raise ValueError(message)


def as_rule(T: Any) -> FloatArray:
    """A copy of a matrix whose columns are the distributions of the decision for each outcome."""
    rule = as_dense_matrix(T, "T")
    if len(rule) < 2 or not rule.shape[1]:
        raise ValueError(f"T must have a row for each of at least 2 hypotheses, but has shape {rule.shape}")
    require((rule >= 0) & (rule <= 1), rule, "T", "hold probabilities")
    sums = rule.sum(axis=0)
    for k in np.flatnonzero(np.abs(sums - 1) > SUM_SLACK)[:1]:
        raise ValueError(f"each column of T must sum to 1, but column {k} sums to {sums[k]:.10g}")
    return rule.copy()


def require_binary(hypotheses: int, name: str = "P") -> None:
    if hypotheses != 2:
        raise ValueError(f"a binary test needs 2 hypotheses, but {name} has {hypotheses}")


def require_same_hypotheses(uncertainty: Any, arguments: dict[str, Any]) -> None:
    """Refuse pandas objects that name the hypotheses otherwise than a data frame P does."""
    P = uncertainty[0] if type(uncertainty) in (list, tuple) else uncertainty
    if not hasattr(P, "columns"):
        return
    for name, value in arguments.items():
        if hasattr(value, "iloc"):
            labels, columns = list(value.axes[-1]), list(P.columns)
            if labels != columns and list(range(len(labels))) not in (labels, columns):
                raise ValueError(f"the labels of {name} and the columns of P disagree; align them")


def is_sets(uncertainty: Any) -> TypeGuard[Sequence[DistributionSet]]:
    """Whether this is a list of `DistributionSet`, without importing them to find out."""
    if isinstance(uncertainty, _LISTS) and (module := sys.modules.get("convexdet.distributions")):
        for member in uncertainty:
            if isinstance(member, module.DistributionSet):
                return True
    return False


def as_scenarios(uncertainty: Any, name: str) -> FloatArray:
    """One model or a list of them, as an array of scenarios by outcomes by hypotheses."""
    if type(uncertainty) not in (np.ndarray, list) and isinstance(uncertainty, Iterator | ValuesView):
        uncertainty = list(uncertainty)
    if not _is_list_of_matrices(uncertainty):
        return as_model(uncertainty, name)[None]
    if not len(uncertainty):
        raise ValueError(f"{name} must hold at least one matrix P, but is empty")
    stacked = stacked_models(uncertainty)
    return _converted_scenarios(uncertainty, name) if stacked is None else stacked


def _converted_scenarios(uncertainty: Any, name: str) -> FloatArray:
    models = [as_model(P, f"{name}[{s}]") for s, P in enumerate(uncertainty)]
    shape = models[0].shape
    for s, P in enumerate(models):
        if P.shape != shape:
            raise ValueError(f"{name}[{s}] has shape {P.shape}, but {name}[0] has shape {shape}")
    if hasattr(uncertainty[0], "iloc"):
        named = {f"{name}[{s}]": P for s, P in enumerate(uncertainty)}
        require_same_index(**named)
        require_same_hypotheses(uncertainty, named)
    return np.array(models)


def _is_list_of_matrices(value: Any) -> bool:
    if not isinstance(value, _LISTS):
        return getattr(value, "ndim", 2) == 3
    if not value:
        return True
    first = value[0]
    if isinstance(first, _LISTS):
        return bool(first) and isinstance(first[0], Sized)
    return getattr(first, "ndim", 1) == 2


def as_square(matrix: Any, name: str, hypotheses: int, *, infinite: bool = False) -> FloatArray:
    """A matrix with a row for each decision and a column for each hypothesis."""
    array = as_array(matrix, name, infinite=infinite)
    if array.shape != (hypotheses, hypotheses):
        raise ValueError(f"{name} must have shape {(hypotheses, hypotheses)}, but has shape {array.shape}")
    return array


@lru_cache(maxsize=8)
def error_loss(hypotheses: int) -> FloatArray:
    """The loss of 1 for each wrong decision."""
    return read_only(1.0 - np.eye(hypotheses))


def deviations(values: Any, hypotheses: int) -> FloatArray:
    """The matrix of values[i] - values[j]: the estimation error when i is decided and j is true."""
    table, widest = differences(as_vector(values, "values", hypotheses))
    if widest > _WIDEST_VALUES:
        raise ValueError(f"values must lie within {_WIDEST_VALUES:g} of each other")
    return table
