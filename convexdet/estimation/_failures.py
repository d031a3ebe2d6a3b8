"""Why a fit has no answer: the constraints that conflict, with a certificate."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.solve import find_feasible
from convexdet._core.model.program import make_program
from convexdet._errors import InfeasibleError, Status
from convexdet.estimation._density import PERFECT, Numbers, Part
from convexdet.estimation._general import Form
from convexdet.estimation._model import listing

if TYPE_CHECKING:
    from convexdet.estimation._model import Model

_UNUSED = 1e-10  # a multiplier under this share of the terms that it sums is rounding


def find_conflict(
    model: Model, keyword: str, lower: Numbers, upper: Numbers, rows: Any = None, advice: str = ""
) -> InfeasibleError | None:
    """The error, if no coefficients put the predictors within limits that ``keyword`` sets.

    The certificate has a multiplier for each row of the data, and then for each constraint. ``rows``, if
    given, are the only rows of the data that need be looked at.
    """
    n, prior = model.A.shape[0], model.prior
    if prior is not None and prior.cov is not None:
        model = model.but(prior=None)
    for j in model.columns_without_room()[:1]:
        message = f"the bounds on {model.listing([j])} leave no value that the prior allows"
        return InfeasibleError(message, None, ["bounds", "prior"])
    lower, upper = np.broadcast_to(lower, n), np.broadcast_to(upper, n)
    if rows is None:
        rows = np.arange(n if np.isfinite([lower, upper]).any() else 1)
    part = model.but(A=model.A[rows], ones=None if model.ones is None else model.ones[rows], weights=None)
    middle = np.clip(0.0, lower[rows], upper[rows])
    data = PERFECT if keyword == "y" else Part(lower=lower[rows] - middle, upper=upper[rows] - middle)
    form = Form(part, data, middle)
    program = make_program(
        np.zeros(len(form.lower)), form.matrix, form.row_lower, form.row_upper, form.lower, form.upper
    )
    solution = find_feasible(program, Monitor())
    multipliers = solution.certificate
    if solution.code != Status.INFEASIBLE or multipliers is None:
        return None
    causes = _column_causes(model, form, multipliers)
    used = np.abs(multipliers) > _UNUSED * np.max(np.abs(multipliers))
    if used[len(rows) :].any():
        causes["constraints"] = _rows_in_words(np.flatnonzero(used[len(rows) :]))
    given = np.arange(n) if model.kept is None else np.flatnonzero(model.kept)
    if used[: len(rows)].any():
        causes[keyword] = _rows_in_words(given[rows][used[: len(rows)]])
    of_data, of_constraints = np.split(multipliers / form.row_units, [len(rows)])
    certificate = np.zeros(model.all_rows.shape[0])
    certificate[given[rows]] = of_data
    listed = "; ".join(f"{name} ({where})" for name, where in causes.items())
    message = f"no coefficients meet all of: {listed}{advice and '. ' + advice}"
    return InfeasibleError(message, np.append(certificate, of_constraints), causes)


def _column_causes(model: Model, form: Form, multipliers: Any) -> dict[str, str]:
    """A certificate leans on the upper limit of a coefficient that it pushes up, and the reverse."""
    p, limits, part = model.A.shape[1], model.all_limits, model.column_part
    push = (form.matrix.T @ multipliers)[:p]
    leans = np.abs(push) > _UNUSED * (abs(form.matrix).T @ np.abs(multipliers))[:p]
    limit = np.where(push > 0, part.upper, part.lower)
    is_bound = limit == np.where(push > 0, limits.upper, limits.lower)
    leans &= np.abs(limit) < inf
    columns = {"bounds": np.flatnonzero(leans & is_bound), "prior": np.flatnonzero(leans & ~is_bound)}
    return {name: model.listing(used) for name, used in columns.items() if len(used)}


def _rows_in_words(rows: Any) -> str:
    return listing("row", [str(row) for row in rows])
