"""Turning what callers pass into float64 arrays, or into an error that names the argument and the place.

An array that is already clean is returned itself: never write to a result, and copy it before keeping it.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from convexdet._core.base.arrays import extent, is_clean, transposed

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csc_array

    FloatArray: TypeAlias = NDArray[np.float64]
    AnyMatrix: TypeAlias = FloatArray | csc_array[np.float64]
else:
    FloatArray = AnyMatrix = np.ndarray

_MOST_SPARSE_ENTRIES = 2**31 - 2  # the compiled code indexes sparse matrices with 32 bits
_OBJECT = np.dtype(object)
_LISTS = (list, tuple)


def as_array(value: Any, name: str, *, infinite: bool = False) -> FloatArray:
    """A C-contiguous float64 array of any shape, without NaN, and finite unless ``infinite``."""
    array = as_floats(value, name)
    if not is_clean(array, array.ndim):
        require(~np.isnan(array) if infinite else np.isfinite(array), array, name, _finite_rule(infinite))
    return array


def as_vector(value: Any, name: str, size: int | None = None, *, infinite: bool = False) -> FloatArray:
    """A vector of ``size`` entries. A single row or column of a matrix counts as one."""
    if not (is_clean(value, 1) or is_clean(value := as_floats(value, name), 1)):
        if value.ndim > 1 and sum(length != 1 for length in value.shape) > 1:
            raise ValueError(f"{name} must be a vector, but has shape {value.shape}")
        value = as_array(value.reshape(-1), name, infinite=infinite)
    if size is not None and len(value) != size:
        raise ValueError(f"{name} must have {size} entries, but has {len(value)}")
    return value  # type: ignore[no-any-return]


def as_dense_matrix(value: Any, name: str) -> FloatArray:
    """A finite two-dimensional array."""
    if not is_clean(value, 2):
        value = as_array(value, name)
        if value.ndim != 2:
            raise ValueError(f"{name} must be a matrix, but has shape {value.shape}")
    return value  # type: ignore[no-any-return]


def as_matrix(value: Any, name: str, *, keep_rows: bool = False) -> AnyMatrix:
    """As `as_dense_matrix`, but sparse input becomes a sorted ``csc_array`` of our own, duplicates summed.

    With ``keep_rows``, compressed rows stay so, which saves a transposition.
    """
    if not is_sparse(value):
        return as_dense_matrix(value, name)
    from scipy.sparse import csc_array, csr_array

    if value.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but has shape {value.shape}")
    if max(value.nnz, sum(value.shape)) > _MOST_SPARSE_ENTRIES:
        raise ValueError(f"{name} is past the limit of {_MOST_SPARSE_ENTRIES} nonzeros, or rows plus columns")
    _refuse_complex(value.dtype, name)
    kind: Any = csr_array if keep_rows and value.format == "csr" else csc_array
    matrix: csc_array[np.float64] = kind(value.astype(np.float64, copy=True))
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    if not is_clean(matrix.data, 1):
        entries = matrix.tocoo()
        for k in np.flatnonzero(~np.isfinite(entries.data))[:1]:
            place = f"{name}[{entries.row[k]}, {entries.col[k]}]"
            raise ValueError(f"{name} must be finite, but {place} is {entries.data[k]}")
    return matrix


def as_number(value: Any, name: str, *, infinite: bool = False) -> float:
    """One real number."""
    if type(value) is float and (value - value == 0.0 or (infinite and value == value)):
        return value
    if type(value) is int and value.bit_length() < sys.float_info.max_exp:
        return float(value)
    array = as_array(value, name, infinite=infinite)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    return float(array.item())


def as_broadcast(value: Any, name: str, size: int, *, infinite: bool = False) -> FloatArray:
    """A vector of ``size`` entries, from one number or from that many."""
    if type(value) in (float, int) or (type(value) is not list and np.ndim(value) == 0):
        return np.full(size, as_number(value, name, infinite=infinite))
    return as_vector(value, name, size, infinite=infinite)


def as_weights(value: Any, name: str, size: int | None = None) -> FloatArray:
    """A vector of nonnegative numbers, not all zero."""
    vector = as_vector(value, name, size)
    least, most, _ = extent(vector)
    if least < 0:
        require(vector >= 0, vector, name, "not be negative")
    if most <= 0:
        raise ValueError(f"{name} must not be all zero")
    return vector


def normalized(weights: FloatArray) -> FloatArray:
    """Weights scaled to sum to 1 along their last axis, even if their own sum would overflow."""
    if is_clean(weights, 1, False) and 0 < (total := extent(weights)[2]) < np.inf:
        return weights / float(total)
    scaled: FloatArray = weights / weights.max(axis=-1, keepdims=True)
    scaled /= scaled.sum(axis=-1, keepdims=True)
    return scaled


def as_limits(
    lower: Any, upper: Any, size: int, names: tuple[str, str] = ("lower", "upper")
) -> tuple[FloatArray, FloatArray]:
    """Two vectors with lower <= upper. ``None``, for a whole side or for one entry, leaves it open."""
    low = as_broadcast(open_where_none(lower, -np.inf), names[0], size, infinite=True)
    high = as_broadcast(open_where_none(upper, np.inf), names[1], size, infinite=True)
    require(low < np.inf, low, names[0], "be below +inf")
    require(high > -np.inf, high, names[1], "be above -inf")
    for k in (low > high).nonzero()[0][:1]:
        raise ValueError(f"{names[0]}[{k}] = {low[k]} is above {names[1]}[{k}] = {high[k]}")
    return low, high


def require(holds: Any, array: FloatArray, name: str, rule: str) -> None:
    """Raise "<name> must <rule>, but <name>[i] is <value>" for the first entry where ``holds`` is false."""
    if np.count_nonzero(holds) < holds.size:  # several times quicker than all
        raise first_breach(holds, array, name, rule)


def first_breach(holds: Any, array: FloatArray, name: str, rule: str) -> ValueError:
    """The error of `require`, for a caller that knows the rule to be broken."""
    index = np.unravel_index(np.argmin(holds), np.shape(holds))
    place = f"{name}[{', '.join(map(str, index))}]" if index else "it"
    return ValueError(f"{name} must {rule}, but {place} is {array[index]}")


def is_sparse(value: Any) -> bool:
    """Whether this is a SciPy sparse container, without importing SciPy to find out."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and type(value) is not np.ndarray and bool(sparse.issparse(value))


def column_names(value: Any) -> tuple[str, ...] | None:
    """The column names of a data frame."""
    columns = getattr(value, "columns", None)
    if columns is None:
        return None
    return tuple(map(str, columns.tolist() if is_pandas(value) else columns))


def require_same_index(**arguments: Any) -> None:
    """Refuse pandas objects whose indexes differ: pairing their rows by position would be a guess."""
    labelled = [(name, value.index) for name, value in arguments.items() if is_pandas(value)]
    for name, index in labelled[1:]:
        if len(index) == len(labelled[0][1]) and not index.equals(labelled[0][1]):
            raise ValueError(
                f"the indexes of {labelled[0][0]} and {name} disagree; align them, or pass .to_numpy()"
            )


def require_same_order(names: tuple[str, ...] | None, value: Any, name: str) -> None:
    """Refuse a pandas object that lists the data's columns in another order, along any of its axes."""
    if names and is_pandas(value):
        for axis in value.axes:
            labels = tuple(map(str, axis))
            if labels != names and set(labels) == set(names):
                raise ValueError(f"{name} and the data list the variables in different orders; align them")


def refuse_masked(value: Any, name: str) -> None:
    """``numpy.asarray`` would use the numbers behind the mask."""
    if isinstance(value, np.ndarray) and hasattr(value, "filled") and np.ma.is_masked(value):
        first = ", ".join(map(str, np.argwhere(np.atleast_1d(np.ma.getmaskarray(value)))[0]))
        raise ValueError(f"{name} has masked values, the first at [{first}]; fill or drop them")


def is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def _finite_rule(infinite: bool) -> str:
    return "hold no NaN" if infinite else "be finite"


def _refuse_complex(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind == "c":
        raise ValueError(f"{name} must be real, but is complex")


def open_where_none(limit: Any, open_end: float) -> Any:
    """A limit, or nested lists of them, with ``open_end`` in place of each ``None``."""
    if isinstance(limit, _LISTS) or getattr(limit, "dtype", None) == _OBJECT:
        return [entry if type(entry) is float else open_where_none(entry, open_end) for entry in limit]
    return open_end if limit is None else limit


def as_floats(value: Any, name: str) -> FloatArray:
    """A C-contiguous float64 array, whose entries are yet unchecked."""
    if type(value) is np.ndarray and is_clean(value, value.ndim, False):
        return value
    refuse_masked(value, name)
    try:
        if is_pandas(value):
            array = value.to_numpy()  # twenty times quicker than asarray
            if array.dtype.kind == "O":
                array = np.where(value.isna(), np.nan, array)
        else:
            array = value.toarray() if is_sparse(value) else np.asarray(value)
        if not array.flags.c_contiguous and is_clean(array.T, 2, False):
            return transposed(array.T)
        if array.dtype.kind in "biufO":
            floats: FloatArray = np.asarray(array, np.float64, order="C")
            return floats if floats.flags.aligned else floats.copy()
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    _refuse_complex(array.dtype, name)
    raise ValueError(f"{name} must hold real numbers, but has dtype {array.dtype}")
