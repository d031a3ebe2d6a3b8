"""scikit-learn's checks of the input, less those that plainly pass: they take longer than a small fit."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from convexdet._core.base.arrays import is_clean
from convexdet._inputs import is_pandas, refuse_masked


def validated(estimator: Any, X: Any, *target: Any, **checks: Any) -> Any:
    """What ``validate_data`` returns: the rows, or with a target the pair."""
    refuse_masked(X, "X")
    rows, *columns = map(_unlabelled, (X, *target))
    if _is_plain_matrix(rows) and all(_is_plain_target(y, len(rows)) for y in columns):
        validate_data(estimator, X, *target, skip_check_array=True, **checks)
        return (rows, *columns) if target else rows
    return validate_data(estimator, X, *target, **checks)


def _unlabelled(value: Any) -> Any:
    """The array behind a pandas object of plain numbers. Anything else stays as it is."""
    if not is_pandas(value):
        return value
    types = value.dtypes.tolist() if value.ndim == 2 else [value.dtype]
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in types)
    return value.to_numpy() if is_plain else value


def _is_plain_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and (is_clean(X, 2) or is_clean(X.T, 2)) and X.size > 0 and len(X) > 1


def _is_plain_target(y: Any, size: int) -> bool:
    return type(y) is np.ndarray and y.shape == (size,) and (y.dtype.kind in "biu" or is_clean(y, 1))
