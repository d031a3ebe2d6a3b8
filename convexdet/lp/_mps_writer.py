"""Writing MPS files.

Each line holds one entry, with the shortest digits that give back its double. The fields stand in the
columns of the fixed format wherever the names fit, and are valid free format unless a name has a space.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from itertools import count
from math import inf
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.lp.border import program_matrix
from convexdet.lp._mps_files import ALL_FINITE, MPS_INFINITY, open_mps

if TYPE_CHECKING:
    from convexdet.lp._program import LinearProgram

_FIXED_NAME = re.compile(r"[!-~]([ -~]{0,6}[!-~])?")  # what a field of the fixed format holds
_LINES_AT_ONCE = 1 << 16  # which bounds the memory that text takes
_LONGEST_NAME = 255  # as in most other readers
_RANGE_DIGITS = 25  # enough to reach any double from the limit nearer zero, and more than any double needs


def write_mps(lp: LinearProgram, path: str | PathLike[str]) -> None:
    spaces = all(map(_FIXED_NAME.fullmatch, lp.row_names + lp.column_names))
    *rows, objective = _writable_names([*lp.row_names, "COST"], spaces)
    columns = _writable_names(lp.column_names, spaces)
    limits = np.abs(np.concatenate([lp.row_lower, lp.row_upper, lp.lower, lp.upper]))
    huge = bool(((limits >= MPS_INFINITY / 2) & (limits < inf)).any())  # a range can be twice its limits
    forms = list(map(_row_form, lp.row_lower.tolist(), lp.row_upper.tolist()))
    with open_mps(path, "wt") as file:
        file.write(ALL_FINITE if huge else "")
        file.write(f"NAME          {_printable(lp.name, spaces=True)}".rstrip() + "\n")
        file.write("OBJSENSE\n    MAX\n" if lp.maximize else "")
        file.write(f"ROWS\n N  {objective}\n")
        file.writelines(f" {kind}  {name}\n" for name, (kind, _, _) in zip(rows, forms, strict=True))
        file.write("COLUMNS\n")
        file.writelines(_column_lines(lp, [*rows, objective], columns))
        file.write("RHS\n" + (_line("", "RHS", objective, -lp.offset) if lp.offset else ""))
        for name, (_, rhs, _) in zip(rows, forms, strict=True):
            file.write(_line("", "RHS", name, rhs if huge else min(rhs, MPS_INFINITY)) if rhs else "")
        ranges = [
            _line("", "RANGE", name, form[2]) for name, form in zip(rows, forms, strict=True) if form[2]
        ]
        file.writelines(["RANGES\n", *ranges] if ranges else [])
        file.write("BOUNDS\n")
        file.writelines(map(_bound_lines, columns, lp.lower.tolist(), lp.upper.tolist()))
        file.write("ENDATA\n")


def _printable(name: str, spaces: bool) -> str:
    if not name.isprintable():
        name = "".join(letter if letter.isprintable() else "_" for letter in name)
    return (name if spaces else name.replace(" ", "_"))[:_LONGEST_NAME]


def _writable_names(names: Sequence[str], spaces: bool) -> list[str]:
    """Distinct names that read as one field each: never as a comment, a marker or two fields."""
    written, taken, numbers = [], set(names), count()
    used: set[str] = set()
    for name in names:
        text = _printable(name, spaces)
        if not text or text[0] in "$#" or text.upper() == "'MARKER'" or (text[0] == "*" and spaces):
            text = "_" + text[1:]
        stem, changed = text[: 1 if spaces else None], text != name
        while text in used or (changed and text in taken):
            text, changed = f"{stem}_{next(numbers)}", True
        used.add(text)
        written.append(text)
    return written


def _row_form(lower: float, upper: float) -> tuple[str, float, str]:
    """The row's type, right-hand side and range. A free row is no N row, since readers drop those."""
    if lower == upper:
        return "E", lower, ""
    if lower == -inf or upper == inf:
        return ("L", upper, "") if lower == -inf else ("G", lower, "")
    width = upper - lower
    if lower + width == upper:
        return "G", lower, repr(width)
    if upper - width == lower:
        return "L", upper, repr(width)
    exact = (
        f"{Context(prec=_RANGE_DIGITS).subtract(Decimal.from_float(upper), Decimal.from_float(lower)):.24e}"
    )
    return ("G", lower, exact) if abs(lower) < abs(upper) else ("L", upper, exact)


def _line(kind: str, first: str, second: str, value: object = "") -> str:
    return f" {kind:2} {first:8}  {second:8}  {value}".rstrip() + "\n"


def _entries(lp: LinearProgram) -> tuple[Any, Any, Any]:
    """The column, row and value of each line of COLUMNS. The objective is the row after the last."""
    matrix = program_matrix(lp._program)
    if isinstance(matrix, np.ndarray):
        column, row = np.nonzero(matrix.T)
        value = matrix[row, column]
    else:
        value, row = matrix[0], matrix[1].astype(np.intp)
        column = np.repeat(np.arange(len(lp.c)), np.diff(matrix[2]))
    is_empty = np.bincount(column, minlength=len(lp.c)) == 0  # a column exists only through its entries
    priced = np.flatnonzero((lp.c != 0) | is_empty)
    places = np.searchsorted(column, priced)
    return (
        np.insert(column, places, priced),
        np.insert(row, places, lp.shape[0]),
        np.insert(value, places, lp.c[priced]),
    )


def _column_lines(lp: LinearProgram, rows: list[str], columns: list[str]) -> Iterator[str]:
    """Each name, and each distinct value, is formatted once."""
    column, row, value = _entries(lp)
    first = np.array([f"    {name:8}  " for name in columns], object)
    second = np.array([f"{name:8}  " for name in rows], object)
    for start in range(0, len(value), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        distinct, which = np.unique(value[part], return_inverse=True)
        third = np.array([f"{number!r}\n" for number in distinct.tolist()], object)
        yield "".join(
            np.column_stack([first[column[part]], second[row[part]], third[which]]).ravel().tolist()
        )


def _bound_lines(name: str, lower: float, upper: float) -> str:
    if lower == upper:
        return _line("FX", "BOUND", name, lower)
    if lower == -inf:
        text = _line("FR" if upper == inf else "MI", "BOUND", name)
    else:
        text = _line("LO", "BOUND", name, lower) if lower else ""
    return text + (_line("UP", "BOUND", name, upper) if upper < inf else "")
