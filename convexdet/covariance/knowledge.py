"""Reading the prior knowledge from the caller's arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.logdet.symmetric import penalty_by_entry, penalty_on, unit_diagonal
from convexdet._errors import InfeasibleError
from convexdet._inputs import (
    FloatArray,
    as_array,
    as_number,
    as_vector,
    is_sparse,
    refuse_masked,
    require,
    require_same_order,
)
from convexdet.covariance.certificate import bordered
from convexdet.covariance.limits import Limit, Linear, Lower, MaxCondition, MaxVariance, Upper
from convexdet.covariance.matrices import (
    as_square,
    as_symmetric,
    is_definite,
    is_singular,
    rounding_of,
    symmetric_part,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet.covariance.sample import Sample


class ImpossibleLimitError(InfeasibleError, ValueError):
    """Arguments that no covariance matrix can meet, whatever the rest: both a contradiction and bad input."""


class Knowledge(NamedTuple):
    """``penalty`` is l1 by entry: zero on the diagonal, and infinite at the known zeros."""

    penalty: FloatArray
    limits: tuple[Limit, ...] = ()
    basis: FloatArray | None = None

    def cost(self, S: FloatArray) -> float:
        """The penalty on a matrix that has the known zeros."""
        return penalty_on(S, self.penalty)


def read_penalty(sample: Sample, zeros: Any, l1: Any) -> FloatArray:
    return penalty_by_entry(
        sample.n,
        0.0 if l1 is None else _read_l1(sample, l1),
        None if zeros is None else _read_zeros(sample, zeros),
    )


def _read_l1(sample: Sample, l1: Any) -> float | FloatArray:
    if isinstance(l1, float) and l1 >= 0:
        return l1
    weights, n = as_array(l1, "l1", infinite=True), sample.n
    if weights.shape not in ((), (n, n)):
        raise ValueError(f"l1 must be a number or have shape {(n, n)}, but has shape {weights.shape}")
    require(weights >= 0, weights, "l1", "not be negative")
    require_same_order(sample.names, l1, "l1")
    return weights if weights.ndim else float(weights)


def _read_zeros(sample: Sample, zeros: Any) -> NDArray[np.bool_]:
    require_same_order(sample.names, zeros, "zeros")
    mask = _zero_mask(sample, zeros)
    for i in mask.diagonal().nonzero()[0].tolist():
        message = f"zeros holds ({i}, {i}), but the diagonal of a precision matrix is positive"
        raise ImpossibleLimitError(message, conflict=["zeros"])
    return mask


def _zero_mask(sample: Sample, zeros: Any) -> NDArray[np.bool_]:
    n = sample.n
    form = f"zeros must be pairs of variables or a boolean mask of shape ({n}, {n})"
    refuse_masked(zeros, "zeros")
    try:
        listed = list(zeros) if isinstance(zeros, (Iterator, set, frozenset)) else zeros
        given = zeros.toarray() if is_sparse(zeros) else np.asarray(listed)
    except ValueError:
        raise ValueError(f"{form}, but its entries differ in length") from None
    if given.shape == (n, n) and (given.dtype == bool or (n != 2 and np.isin(given, (0, 1)).all())):
        return np.ascontiguousarray(given, bool)
    if given.dtype == bool or (given.size and (given.ndim not in (1, 2) or given.shape[-1] != 2)):
        raise ValueError(f"{form}, but has shape {given.shape}")
    if given.size and all(isinstance(entry, str) for entry in given.flat):
        given = np.array([_position(sample, name) for name in given.flat])
    pairs = as_array(given, "zeros").reshape(-1, 2)
    require((pairs >= 0) & (pairs < n) & (pairs % 1 == 0), pairs, "zeros", f"hold indices from 0 to {n - 1}")
    mask = np.zeros((n, n), bool)
    mask[tuple(pairs.astype(int).T)] = True
    return mask


def _position(sample: Sample, name: str) -> int:
    if (sample.names or ()).count(name) != 1:
        raise ValueError(f"zeros names {str(name)!r}, which is not the name of one column of the data")
    return (sample.names or ()).index(name)


def read_basis(sample: Sample, basis: Any) -> FloatArray:
    if not np.iterable(basis):
        raise ValueError(f"basis must be a list of matrices, but it is {basis!r}")
    matrices = []
    for k, matrix in enumerate(basis):
        require_same_order(sample.names, matrix, f"basis[{k}]")
        matrices.append(as_symmetric(matrix, f"basis[{k}]", sample.n))
    if not matrices:
        raise ValueError("basis must hold at least one matrix")
    return np.array(matrices)


def read_limits(
    sample: Sample, lower: Any, upper: Any, max_condition: Any, max_variance: Any, constraints: Any
) -> tuple[Limit, ...]:
    """The limits that limit anything."""
    floor = None if lower is None else _read_lower(sample, lower)
    ceiling = None if upper is None else _read_upper(sample, upper)
    if floor and ceiling:
        _require_ordered(floor, ceiling, max(rounding_of(lower), rounding_of(upper)))
    limits: list[Limit | None] = [floor, ceiling]
    if max_condition is not None:
        limits.append(_read_condition(max_condition))
    if max_variance is not None:
        limits += [
            _read_variance(sample, *each) for each in _entries(max_variance, "max_variance", "c, alpha")
        ]
    if constraints is not None:
        entries = _entries(constraints, "constraints", "M, lower, upper")
        limits += [_read_linear(sample, *each) for each in entries]
    return tuple(filter(None, limits))


def _entries(value: Any, name: str, fields: str) -> Iterator[tuple[Any, ...]]:
    """(position, *fields) for each tuple of a list."""
    if not np.iterable(value):
        raise ValueError(f"{name} must be a list of ({fields}), but it is {value!r}")
    for position, entry in enumerate(value):
        if not isinstance(entry, tuple | list) or len(entry) != len(fields.split()):
            raise ValueError(f"{name} must be a list of ({fields}), but {name}[{position}] is not one")
        yield position, *entry


def _read_bound(sample: Sample, value: Any, name: str) -> tuple[FloatArray, float | None]:
    """The matrix, and its multiple of the identity if it is one."""
    if as_array(value, name, infinite=True).ndim == 0:
        level = as_number(value, name, infinite=True)
        return np.diag(np.full(sample.n, level)), level
    require_same_order(sample.names, value, name)
    matrix = as_symmetric(value, name, sample.n)
    return matrix, float(matrix[0, 0]) if (matrix == matrix[0, 0] * np.eye(sample.n)).all() else None


def _read_lower(sample: Sample, value: Any) -> Lower | None:
    matrix, level = _read_bound(sample, value, "lower")
    if level == np.inf:
        raise ValueError("lower must be below +inf, but it is inf")
    if level is not None:
        return Lower(matrix, level) if level > 0 else None
    unit, rounding = unit_diagonal(matrix)[0], rounding_of(value) * sample.n**0.5
    if is_definite(-unit, rounding):
        return None
    if not is_definite(unit, rounding):
        raise ValueError(
            "lower must be positive semidefinite: with an indefinite one the problem is not convex"
        )
    return Lower(matrix, level)


def _read_upper(sample: Sample, value: Any) -> Upper | None:
    matrix, level = _read_bound(sample, value, "upper")
    if is_singular(matrix) if level is None else level <= 0:
        message = "upper must be positive definite, since the covariance under it is"
        raise ImpossibleLimitError(message, conflict=["upper"])
    return None if level == np.inf else Upper(matrix, level)


def _require_ordered(lower: Lower, upper: Upper, rounding: float) -> None:
    if lower.level and upper.level:
        ratio, direction = lower.level / upper.level, upper.root[:, 0]
    else:
        ratios, vectors = np.linalg.eigh(upper.root.T @ lower.matrix @ upper.root)
        ratio, direction = ratios[-1], upper.root @ vectors[:, -1]
    if ratio > 1 + rounding:
        w = lower.matrix @ direction  # lower makes w' S w at most the ratio, and upper at least its square
        raise ImpossibleLimitError(
            f"lower and upper contradict each other: in one direction lower is {ratio:.9g} times upper",
            np.array([bordered(-np.outer(w, w), ratio), bordered(np.outer(w, w), -(ratio**2))]),
            ["lower", "upper"],
        )


def _read_condition(value: Any) -> MaxCondition | None:
    ratio = as_number(value, "max_condition", infinite=True)
    if ratio < 1:
        raise ImpossibleLimitError(
            f"max_condition must be at least 1, but it is {ratio}", None, ["max_condition"]
        )
    return MaxCondition(ratio) if ratio < np.inf else None


def _read_variance(sample: Sample, position: int, c: Any, alpha: Any) -> MaxVariance | None:
    name = f"max_variance[{position}]"
    require_same_order(sample.names, c, name)
    vector, most = as_vector(c, f"{name}'s c", sample.n), as_number(alpha, f"{name}'s limit", infinite=True)
    if most < 0 or (most == 0 and vector.any()):
        raise ImpossibleLimitError(
            f"{name}'s limit must be positive, but it is {most}", None, ["max_variance"]
        )
    return MaxVariance(position, vector, most) if most < np.inf and vector.any() else None


def _read_linear(sample: Sample, position: int, M: Any, lower: Any, upper: Any) -> Linear | None:
    name = f"constraints[{position}]"
    require_same_order(sample.names, M, name)
    matrix = symmetric_part(as_square(M, f"{name}'s M", sample.n))
    low = -np.inf if lower is None else as_number(lower, f"{name}'s lower", infinite=True)
    high = np.inf if upper is None else as_number(upper, f"{name}'s upper", infinite=True)
    if low > high or low == np.inf or high == -np.inf:
        message = f"{name} has an empty range: its lower is {low} and its upper is {high}"
        raise ImpossibleLimitError(message, conflict=["constraints"])
    return Linear(position, matrix, low, high) if low > -np.inf or high < np.inf else None
