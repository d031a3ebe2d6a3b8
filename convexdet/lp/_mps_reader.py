"""Reading MPS files."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from math import inf
from os import PathLike, fsdecode

from convexdet._core.mps.reader import LONGEST_LINE, Reader
from convexdet.lp._mps_files import ALL_FINITE, MPS_INFINITY, open_mps
from convexdet.lp._program import LinearProgram

_PIECE = 1 << 16  # characters at a time: they stay in cache, and memory follows the model, not the file
_PULP_MAXIMUM = b"*SENSE:Maximize"


def read_mps(path: str | PathLike[str], relax: bool = False) -> LinearProgram:
    """Read a linear program from an MPS file, in free or fixed format.

    Parameters
    ----------
    path : str or path-like
        A suffix ``.gz``, ``.bz2`` or ``.xz`` says that it is compressed.
    relax : bool
        Read integer variables as continuous. Otherwise they are an error.

    Raises
    ------
    ValueError
        With the line number, for a malformed or truncated file, and for what is not a linear program.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from convexdet import LinearProgram, read_mps
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plan.mps.gz")
    ...     LinearProgram([1, 2], [[1, 1]], 1, None, 0, None, name="plan").write_mps(path)
    ...     read_mps(path)
    <LinearProgram 'plan': minimize, 1 rows, 2 variables>
    """
    # Only names with spaces need the fixed format, and they never pass for free format.
    faults = []
    for fixed in (False, True):
        outcome = _read(path, fixed, relax)
        if isinstance(outcome, LinearProgram):
            return outcome
        faults.append(outcome)
    line, cause = max(faults, key=lambda fault: fault[0])  # the format that got further is the file's
    raise ValueError(f"{fsdecode(path)}, line {max(line, 1)}: {cause}")


def _read(path: str | PathLike[str], fixed: bool, relax: bool) -> LinearProgram | tuple[int, str]:
    """The model, or the line at fault and what is wrong with it."""
    pieces, reader = _pieces(path), None
    try:
        first = next(pieces, b"")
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
    for message in messages:
        warnings.warn(f"{fsdecode(path)}, {message}", stacklevel=3)
    return LinearProgram.__new__(LinearProgram)._adopt(program, maximize, reader.name, rows, columns)


def _pieces(path: str | PathLike[str]) -> Iterator[bytes]:
    with open_mps(path, "rt") as file:
        try:
            while piece := file.read(_PIECE):
                piece += file.readline(LONGEST_LINE + 1)
                yield piece.replace("\N{NO-BREAK SPACE}", " ").encode()  # as text copied from a web page has
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise ValueError(f"the file is truncated, damaged or not what its suffix says: {error}") from None
