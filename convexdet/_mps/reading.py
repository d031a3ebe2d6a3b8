"""Reading MPS files: their formats and their text. The lines are taken apart by compiled code."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from math import inf
from os import PathLike, fsdecode
from typing import NamedTuple

from convexdet._core.model.program import Program
from convexdet._core.mps.reader import LONGEST_LINE, Reader
from convexdet._mps.files import ALL_FINITE, MPS_INFINITY, open_mps

_PIECE = 1 << 16  # characters at a time: they stay in cache, and memory follows the model, not the file
_PULP_MAXIMUM = b"*SENSE:Maximize"


class Model(NamedTuple):
    program: Program  # always minimizes
    maximize: bool
    name: str
    row_lines: str  # a line for each name
    column_lines: str
    warnings: list[str]


def read_model(path: str | PathLike[str], relax: bool) -> Model:
    # Only names with spaces need the fixed format, and they never pass for free format.
    faults = []
    for fixed in (False, True):
        outcome = _read(path, fixed, relax)
        if isinstance(outcome, Model):
            return outcome
        faults.append(outcome)
    line, cause = max(faults, key=lambda fault: fault[0])  # the format that got further is the file's
    raise ValueError(f"{fsdecode(path)}, line {max(line, 1)}: {cause}")


def _read(path: str | PathLike[str], fixed: bool, relax: bool) -> Model | tuple[int, str]:
    """The model, or the line at fault and what is wrong with it."""
    pieces, reader = _pieces(path), None
    try:
        first = next(pieces).removeprefix(BOM_UTF8)
        reader = Reader(fixed, relax, inf if first.startswith(ALL_FINITE.encode()) else MPS_INFINITY)
        reader.feed(first)
        for piece in pieces:
            reader.feed(piece)
        program, maximize, rows, columns = reader.finish()
    except ValueError as error:
        return reader.line_number if reader else 0, str(error)
    messages = reader.warnings
    if first.startswith(_PULP_MAXIMUM) and not maximize:
        messages.append("line 1: a comment says to maximize, but only an OBJSENSE section can; minimizing")
    warnings = [f"{fsdecode(path)}, {message}" for message in messages]
    return Model(program, maximize, reader.name, rows, columns, warnings)


def _pieces(path: str | PathLike[str]) -> Iterator[bytes]:
    with open_mps(path, "rt") as file:
        try:
            is_full = True
            while is_full:
                piece = file.read(_PIECE)
                if is_full := len(piece) == _PIECE:
                    piece += file.readline(LONGEST_LINE + 1)
                yield piece.replace("\N{NO-BREAK SPACE}", " ").encode()  # as text copied from a web page has
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise ValueError(f"the file is truncated, damaged or not what its suffix says: {error}") from None
