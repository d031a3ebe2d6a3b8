"""The data: a sample covariance, checked, and what is known of where it came from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.memory import require_memory
from convexdet._core.logdet.moments import mean_and_covariance
from convexdet._core.logdet.symmetric import diagonal_range, unit_diagonal
from convexdet._inputs import (
    FloatArray,
    as_array,
    as_broadcast,
    as_floats,
    as_number,
    column_names,
    require_same_order,
)
from convexdet._result import cached_property
from convexdet.covariance.matrices import (
    as_symmetric,
    is_definite,
    rank_threshold,
    rounding_of,
)

_MATRICES_HELD = 12  # of order n, at the peak of a solve that needs no barrier
_VARIANCE_RANGE = 1e-280, 1e280  # leaves room for the precision of a nearly dependent variable
_NAMES_LISTED = 8


class Sample:
    """``Y`` is diag(scale) correlation diag(scale). A constant variable has a zero row in both."""

    def __init__(
        self,
        Y: FloatArray,
        count: float | None = None,
        mean: FloatArray | None = None,
        names: tuple[str, ...] | None = None,
    ) -> None:
        self.Y, self.count, self.mean, self.names = Y, count, mean, names
        self.n = len(Y)
        self.least_variance, largest = diagonal_range(Y)
        self.is_in_range = _VARIANCE_RANGE[0] <= self.least_variance and largest <= _VARIANCE_RANGE[1]

    @cached_property
    def _standardized(self) -> tuple[FloatArray, FloatArray]:
        return unit_diagonal(self.Y)

    @property
    def correlation(self) -> FloatArray:
        return self._standardized[0]

    @property
    def scale(self) -> FloatArray:
        return self._standardized[1]

    @cached_property
    def is_singular(self) -> bool:
        return not is_definite(self.correlation, -rank_threshold(self.n))

    def describe(self, variables: Iterable[int]) -> str:
        """The variables' names or numbers, for a message."""
        words = [repr(self.names[i]) if self.names else str(i) for i in variables]
        rest = len(words) - _NAMES_LISTED
        return ", ".join(words[:_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def read_sample(samples: Any, sample_covariance: Any, n_samples: Any, mean: Any) -> Sample:
    if (samples is None) == (sample_covariance is None):
        raise ValueError("give either samples or sample_covariance, and not both")
    count = None if n_samples is None else as_number(n_samples, "n_samples")
    if count is not None and count <= 0:
        raise ValueError(f"n_samples must be positive, but it is {n_samples}")
    if samples is None:
        sample = _from_covariance(sample_covariance, count, mean)
    else:
        sample = _from_samples(samples, mean)
        if count not in (None, sample.count):
            raise ValueError(f"n_samples is {n_samples}, but samples has {sample.count} rows")
    require_same_order(sample.names, mean, "mean")
    return sample


def _from_samples(samples: Any, mean: Any) -> Sample:
    X = as_floats(samples, "samples")
    if X.ndim not in (1, 2) or X.size == 0:
        raise ValueError(f"samples must have a row for each sample, but has shape {X.shape}")
    X = X.reshape(len(X), -1)
    _require_room(X.shape[1])
    center, Y = mean_and_covariance(X, None if mean is None else as_broadcast(mean, "mean", X.shape[1]))
    sample = Sample(Y, len(X), center, column_names(samples))
    if not sample.is_in_range:
        as_array(samples, "samples")  # which names an entry that is not finite
        varies = Y.diagonal() != 0
        varies[~varies] = (X[:, ~varies] != center[~varies]).any(axis=0)  # the variance may have underflowed
        _require_range(Y, varies, "samples")
    return sample


def _from_covariance(value: Any, count: float | None, mean: Any) -> Sample:
    name = "sample_covariance"
    names = column_names(value)
    require_same_order(names, value, name)
    Y = as_symmetric(value, name)
    if Y.size == 0:
        raise ValueError(f"{name} must have at least one variable")
    _require_room(len(Y))
    center = None if mean is None else as_broadcast(mean, "mean", len(Y)).copy()
    sample = Sample(Y, count, center, names)
    if not sample.is_in_range:
        _require_variances(Y, name)
        _require_range(Y, Y.diagonal() != 0, name)
    if sample.is_singular and not is_definite(sample.correlation, rounding_of(value) * len(Y) ** 0.5):
        least = np.linalg.eigvalsh(sample.correlation)[0]
        raise ValueError(
            f"{name} must be positive semidefinite, but its correlation matrix has the eigenvalue {least:.3g}"
        )
    return sample


def _require_room(n: int) -> None:
    require_memory(8.0 * _MATRICES_HELD * n * n, f"a covariance matrix of {n} variables")


def _require_variances(Y: FloatArray, name: str) -> None:
    for i in (Y.diagonal() <= 0).nonzero()[0].tolist():
        for j in np.flatnonzero(Y[i])[:1] if Y[i, i] == 0 else [i]:
            raise ValueError(
                f"{name} must be positive semidefinite, but {name}[{i}, {j}] is {Y[i, j]}"
                + ("" if i == j else f" where variable {i} has no variance")
            )


def _require_range(Y: FloatArray, varies: NDArray[np.bool_], name: str) -> None:
    variances = Y.diagonal()
    low, high = _VARIANCE_RANGE
    for i in (~((variances >= low) & (variances <= high)) & varies).nonzero()[0].tolist():
        raise ValueError(
            f"variances must lie between {low} and {high}, but in {name} variable {i} has {variances[i]}"
        )
