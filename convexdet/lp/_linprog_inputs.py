"""Every spelling of the problem that SciPy's ``linprog`` takes, for input that is not already clean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.lp.border import linprog_program
from convexdet._inputs import as_array, as_matrix, as_vector, is_sparse, require_same_index
from convexdet.lp._labels import require_same_columns

if TYPE_CHECKING:
    from convexdet._core.model.program import Program
    from convexdet._inputs import AnyMatrix, FloatArray


class NotNumbersError(TypeError, ValueError):
    """Text in place of numbers: a ``TypeError`` in SciPy, and a ``ValueError`` everywhere else here."""


def converted_program(c: Any, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> Program | str:
    """The program; or, where a variable's bounds hold no value, a sentence that says so."""
    for name, value in {"c": c, "A_ub": A_ub, "b_ub": b_ub, "A_eq": A_eq, "b_eq": b_eq}.items():
        if isinstance(value, str):
            raise NotNumbersError(f"{name} must hold real numbers, but is the text {value!r}")
    require_same_columns(c=c, A_ub=A_ub, A_eq=A_eq)
    c = as_vector(c, "c")
    if not len(c):
        raise ValueError("c must have at least one entry")
    A_ub, b_ub = _constraints(A_ub, b_ub, "A_ub", "b_ub", len(c))
    A_eq, b_eq = _constraints(A_eq, b_eq, "A_eq", "b_eq", len(c))
    if is_sparse(A_ub) or is_sparse(A_eq):
        A_ub, A_eq = _compressed(A_ub), _compressed(A_eq)
    program = linprog_program(c, A_ub, b_ub, A_eq, b_eq, bounds)
    if program is None:
        pairs = _bound_pairs(bounds, len(c))
        program = linprog_program(c, A_ub, b_ub, A_eq, b_eq, pairs)
        if program is None:
            lower, upper = pairs.T
            j = np.argmax((lower > upper) | (lower == np.inf) | (upper == -np.inf))
            return f"No value lies within bounds[{j}] = ({lower[j]}, {upper[j]})."
    return program


def require_continuous(integrality: Any) -> None:
    for j in np.flatnonzero(as_array(integrality, "integrality"))[:1]:
        raise ValueError(
            f"integrality[{j}] asks for an integer variable, and only linear programs are solved; "
            "leave integrality out for the continuous relaxation"
        )


def _constraints(A: Any, b: Any, matrix_name: str, vector_name: str, n: int) -> tuple[AnyMatrix | None, Any]:
    require_same_index(**{matrix_name: A, vector_name: b})
    matrix = None if A is None or (isinstance(A, list | tuple) and not A) else as_matrix(A, matrix_name)
    vector = None if b is None else as_vector(b, vector_name)
    rows, columns = (0, n) if matrix is None else matrix.shape
    if columns != n:
        raise ValueError(
            f"{matrix_name} must have a column for each of the {n} entries of c, but has {columns}"
        )
    entries = 0 if vector is None else len(vector)
    if entries != rows:
        raise ValueError(
            f"{vector_name} must have an entry for each of the {rows} rows of {matrix_name}, "
            f"but has {entries}"
        )
    return matrix, vector


def _compressed(matrix: AnyMatrix | None) -> Any:
    from scipy.sparse import csc_array

    return csc_array(matrix) if isinstance(matrix, np.ndarray) else matrix


def _bound_pairs(bounds: Any, n: int) -> FloatArray:
    """An n by 2 array. SciPy reads NaN as an open side, since that is what None becomes in a float array."""
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    if np.ma.is_masked(bounds) or getattr(bounds, "dtype", np.dtype(float)).kind == "c":
        raise ValueError("bounds must be real, without masked values")
    try:
        pairs = np.array([] if bounds is None else bounds, dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        kind = NotNumbersError if isinstance(error, TypeError) else ValueError
        raise kind(f"bounds must be pairs of numbers or None: {error}") from None
    if pairs.shape == (1, 0):
        pairs = np.array([[0.0, np.inf]])
    if pairs.shape not in ((n, 2), (1, 2), (2, 1)):
        hint = "; transpose it" if pairs.shape == (2, n) else ""
        raise ValueError(f"bounds must be one pair or have shape ({n}, 2), but has shape {pairs.shape}{hint}")
    pairs = np.broadcast_to(pairs.reshape(-1, 2), (n, 2))
    return np.ascontiguousarray(np.where(np.isnan(pairs), [-np.inf, np.inf], pairs))
