"""Writing MPS files: the names that they can hold. The lines are put together by compiled code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count
from os import PathLike
from typing import TYPE_CHECKING

from convexdet._core.mps.writer import Writer, largest_limit
from convexdet._mps.files import ALL_FINITE, MPS_INFINITY, open_mps

if TYPE_CHECKING:
    from convexdet.lp import LinearProgram

_FIXED_NAME = re.compile(r"[!-~]([ -~]{0,6}[!-~])?")  # what a field of the fixed format holds
# Among names between line ends: the start of one that is empty, or would pass for a comment or a marker.
_BAD_START = re.compile(r"\n(?:[$#*]|(?=\n)|'(?=(?i:MARKER)'\n))")
_LONGEST_NAME = 255  # as in most other readers


def write_mps(lp: LinearProgram, path: str | PathLike[str]) -> None:
    names = lp.row_names + lp.column_names
    spaces = " " in "".join(names) and all(map(_FIXED_NAME.fullmatch, names))
    rows, columns = _name_lines((*lp.row_names, "COST"), spaces), _name_lines(lp.column_names, spaces)
    huge = largest_limit(lp._program) >= MPS_INFINITY / 2  # a range can be twice its limits
    with open_mps(path, "wt") as file:
        file.write(ALL_FINITE if huge else "")
        file.write(f"NAME          {_printable(lp.name)}".rstrip() + "\n")
        file.write("OBJSENSE\n    MAX\n" if lp.maximize else "")
        writer = Writer(lp._program, lp.maximize, rows.encode(), columns.encode(), file.write)
        writer.write_sections(float("inf") if huge else MPS_INFINITY)


def _printable(name: str) -> str:
    if not name.isprintable():
        name = "".join(letter if letter.isprintable() else "_" for letter in name)
    return name[:_LONGEST_NAME]


def _name_lines(names: Sequence[str], spaces: bool) -> str:
    """A line for each name, made distinct and such that it reads as one field."""
    is_plain = "".join(names).isprintable() and max(map(len, names), default=0) <= _LONGEST_NAME
    given = "\n".join(["", *names, ""])
    text = given if is_plain else "\n".join(["", *map(_printable, names), ""])
    text = _BAD_START.sub("\n_", text if spaces else text.replace(" ", "_"))
    if text != given or len(set(names)) < len(names):
        text = "\n".join(["", *_distinct(text.split("\n")[1:-1], names, spaces), ""])
    return text[1:]


def _distinct(adapted: list[str], names: Sequence[str], spaces: bool) -> list[str]:
    """A name that was adapted gives way to one that was not."""
    taken, numbers = set(names), count()
    used: dict[str, None] = {}
    for wanted, name in zip(adapted, names, strict=True):
        text, changed = wanted, wanted != name
        while text in used or (changed and text in taken):
            text, changed = f"{wanted[: 1 if spaces else None]}_{next(numbers)}", True
        used[text] = None
    return list(used)
