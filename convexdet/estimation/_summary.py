"""A fit as a table."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from convexdet.estimation._fit import Fit

_LEVEL = 0.95


def summarize(fit: Fit) -> str:
    model, errors = fit._model, fit._errors
    lines = [fit._title(), f"observations     {model.mass:.10g}"]
    if fit.noise is not None:
        lines.append(f"noise            {fit.noise!r}")
    lines.append(f"log-likelihood   {fit.log_likelihood:.10g}")
    if fit.prior is not None:
        lines += [f"prior            {fit.prior!r}", f"log-posterior    {fit.log_posterior:.10g}"]
    notes = [errors.note]
    if fit._dependent and not model.has_traded_prior:
        notes.append(f"The coefficients are not unique, because of {model.listing(fit._dependent)}.")
    return "\n".join([*lines, "", *_table(fit), "", *notes])


def _table(fit: Fit) -> list[str]:
    model, errors = fit._model, fit._errors
    estimates = np.append([fit.intercept] * model.intercept, fit.coef)
    labels = ["intercept"] * model.intercept + [model.label(j) for j in range(len(fit.coef))]
    columns = [["estimate", *(f"{value:.6g}" for value in estimates)]]
    if not np.isnan(errors.stderr).all():
        letter, reach = "z" if errors.degrees == inf else "t", errors.critical_value(_LEVEL) * errors.stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = estimates / errors.stderr
        figures = [
            ("std. error", errors.stderr, ".6g"),
            (letter, statistics, ".3f"),
            (f"P>|{letter}|", errors.p_values(statistics), ".3g"),
            (f"{(1 - _LEVEL) / 2:.1%}", estimates - reach, ".6g"),
            (f"{(1 + _LEVEL) / 2:.1%}", estimates + reach, ".6g"),
        ]
        columns += [[title, *(format(value, style) for value in values)] for title, values, style in figures]
    width = max(map(len, labels))
    widths = [max(map(len, column)) for column in columns]
    cells = [[cell.rjust(size) for cell in column] for column, size in zip(columns, widths, strict=True)]
    return ["  ".join([label.ljust(width), *row]) for label, *row in zip(["", *labels], *cells, strict=True)]
