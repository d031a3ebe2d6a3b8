"""Reading MPS files."""

from __future__ import annotations

import warnings
from os import PathLike

from convexdet._mps.reading import read_model
from convexdet.lp._program import LinearProgram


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
    model = read_model(path, relax)
    for message in model.warnings:
        warnings.warn(message, stacklevel=2)
    lp = LinearProgram.__new__(LinearProgram)
    return lp._adopt(model.program, model.maximize, model.name, model.row_lines, model.column_lines)
