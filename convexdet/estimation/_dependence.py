"""Columns that are combinations of others. They matter only where no prior chooses among the fits."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.fits.solve import SmoothFit
from convexdet.estimation._densities import SQUARE

if TYPE_CHECKING:
    from collections.abc import Iterator

    from convexdet._inputs import FloatArray
    from convexdet.estimation._model import Model

_MOST_SEARCHED = 2000  # columns, whose Gram matrix is factored
_SPARE = 20  # columns searched beyond the rank, in case some of the first are dependent
# The shares of their norms by which columns may be changed to make them dependent: up to the default `tol`.
_LEEWAYS = 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8


class DependentColumnsWarning(UserWarning):
    """Some columns are combinations of others: the fit is right, but its coefficients are not unique."""


def dependent_columns(model: Model, rank: int | None = None) -> tuple[int, ...]:
    """For a solver that does not find them by itself. ``rank`` is that of the columns after the intercept."""
    rows, columns = model.A.shape
    rank = min(rows - model.intercept, columns) if rank is None else rank
    searched = min(columns, rank + _SPARE)
    if model.has_traded_prior or searched > _MOST_SEARCHED:
        return ()
    found = _search(model, model.A[:, :searched] if searched < columns else model.A)
    return (*found, *range(searched if searched - len(found) >= rank else columns, columns))


def _search(model: Model, A: Any) -> list[int]:
    """Columns that are independent in a sample of the rows are so in all, which is the usual case."""
    rows, columns = A.shape
    if isinstance(A, np.ndarray) and rows >= 2 * (columns + _SPARE):
        sample = np.arange(columns + _SPARE) * rows // (columns + _SPARE)
        if not _dependent(model, A[sample], None if model.ones is None else model.ones[sample]):
            return []
    return _dependent(model, A, model.ones)


def _dependent(model: Model, A: Any, ones: FloatArray | None, leeway: float = 0.0) -> list[int]:
    A = np.ascontiguousarray(A) if isinstance(A, np.ndarray) else A
    places = SmoothFit(A, model.intercept, ones, None, None, A.shape[0]).dependent_places(SQUARE, leeway)
    return [place - model.intercept for place in places]


def distinct_columns(model: Model) -> Iterator[FloatArray]:
    """Ever fewer columns, marked by ones, for a fit that nearly dependent ones have defeated."""
    columns, count = model.A.shape[1], 0
    for leeway in _LEEWAYS if columns <= _MOST_SEARCHED else ():
        found = _dependent(model, model.centered()[0], None, leeway)
        if len(found) > count:
            count = len(found)
            yield np.isin(np.arange(columns), found, invert=True).astype(float)


def warn_of_dependence(model: Model, columns: tuple[int, ...]) -> None:
    if not model.has_traded_prior:
        others = "the intercept and earlier columns" if model.intercept else "earlier columns"
        message = (
            f"{model.listing(columns)} {'are' if len(columns) > 1 else 'is'} linearly dependent on {others}: "
            "the fitted values are right, but the coefficients are not unique"
        )
        warnings.warn(message, DependentColumnsWarning, stacklevel=_depth_in_package())


def _depth_in_package() -> int:
    """The stack level, for the function that asks, of the caller's own code."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("convexdet."):
        frame, level = frame.f_back, level + 1
    return level
