"""A linear program with two-sided limits on its rows and variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.border import owned_program, program_matrix, program_vectors
from convexdet._core.lp.solve import solve_linear
from convexdet._inputs import as_limits, as_matrix, as_number, as_vector, require_same_index
from convexdet._inputs import column_names as frame_columns
from convexdet._result import Result, cached_property, read_only
from convexdet.lp._labels import require_same_columns
from convexdet.lp._prepared import PreparedProgram
from convexdet.lp._solution import LinearSolution, translate

if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    from numpy.typing import ArrayLike

    from convexdet._core.model.program import Program
    from convexdet._inputs import AnyMatrix, FloatArray
    from convexdet._options import Options


class LinearProgram(Result):
    """Minimize or maximize ``c @ x + offset`` subject to limits on ``A @ x`` and on ``x``.

    The model is immutable, and keeps copies of its arguments under their own names.

    Parameters
    ----------
    c : array_like of shape (n,)
    A : array_like or sparse matrix of shape (m, n), or None for no rows
    row_lower, row_upper : array_like of shape (m,), float or None
        ``row_lower <= A @ x <= row_upper``. ``None`` or an infinity leaves a side open.
    lower, upper : array_like of shape (n,), float or None
        ``lower <= x <= upper``, likewise.
    offset : float
    maximize : bool
    name : str
    row_names, column_names : sequence of str, optional
        For MPS and solution files. A data frame gives its own; otherwise they are R0, R1, … and C0, C1, …

    Examples
    --------
    >>> from convexdet import LinearProgram
    >>> lp = LinearProgram([3, 2], [[1, 1], [1, 3]], None, [4, 9], 0, [3, None], maximize=True)
    >>> best = lp.solve()
    >>> best.fun, best.x, best.row_duals
    (11.0, array([3., 1.]), array([2., 0.]))
    """

    name: str
    offset: float
    maximize: bool
    _program: Program  # always minimizes
    _row_names: tuple[str, ...] | str | None  # a reader leaves them as lines of text, to be split on demand
    _column_names: tuple[str, ...] | str | None

    def __init__(
        self,
        c: ArrayLike,
        A: Any,
        row_lower: Any,
        row_upper: Any,
        lower: Any,
        upper: Any,
        offset: float = 0.0,
        maximize: bool = False,
        *,
        name: str = "",
        row_names: Iterable[object] | None = None,
        column_names: Iterable[object] | None = None,
    ) -> None:
        sign = -1.0 if maximize else 1.0
        program = owned_program(sign, c, A, row_lower, row_upper, lower, upper)
        if program is None:
            program = _converted_program(sign, c, A, row_lower, row_upper, lower, upper)
            if frame_columns(A) is not None:
                column_names = A.columns if column_names is None else column_names
                row_names = getattr(A, "index", None) if row_names is None else row_names
        program.offset = sign * as_number(offset, "offset")
        rows = _checked_names(row_names, "row_names", program.rows)
        columns = _checked_names(column_names, "column_names", program.columns)
        self._adopt(program, bool(maximize), str(name), rows, columns)

    def _adopt(self, program: Program, maximize: bool, name: str, rows: object, columns: object) -> Self:
        sign = -1.0 if maximize else 1.0
        self.__dict__.update(
            name=name,
            offset=sign * program.offset + 0.0,
            maximize=maximize,
            _program=program,
            _row_names=rows,
            _column_names=columns,
        )
        return self

    @property
    def _sign(self) -> float:
        return -1.0 if self.maximize else 1.0

    def solve(self, vertex: bool = True, **options: Unpack[Options]) -> LinearSolution:
        """Solve the program. An infeasible or unbounded one is a status, not an error.

        Parameters
        ----------
        vertex : bool
            End on a basic solution. ``False`` accepts the interior-point solution, which can be quicker.
        **options
            See `Options`.
        """
        monitor = Monitor(options)
        return translate(solve_linear(self._program, monitor, vertex), self._sign, monitor)

    def prepare(self) -> PreparedProgram:
        """A solver that keeps its analysis and last basis, for a loop that changes costs or limits."""
        return PreparedProgram(self)

    def write_mps(self, path: str | PathLike[str]) -> None:
        """Write an MPS file that `read_mps` turns back into exactly this model.

        A suffix ``.gz``, ``.bz2`` or ``.xz`` compresses it. Names that MPS cannot hold are adapted.
        """
        from convexdet._mps.writing import write_mps

        write_mps(self, path)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of variables."""
        return self._program.rows, self._program.columns

    @cached_property
    def A(self) -> AnyMatrix:
        """The matrix: dense if it was given so, and otherwise a ``scipy.sparse.csc_array``."""
        entries = program_matrix(self._program)
        if isinstance(entries, np.ndarray):
            return read_only(entries)
        from scipy.sparse import csc_array

        for part in entries:
            part.setflags(write=False)
        return csc_array(entries, shape=self.shape)

    @cached_property
    def _vectors(self) -> tuple[FloatArray, ...]:
        cost, lower, upper = program_vectors(self._program)
        return tuple(map(read_only, (self._sign * cost + 0.0, lower, upper)))

    @property
    def c(self) -> FloatArray:
        """The objective's coefficients."""
        return self._vectors[0]

    @property
    def lower(self) -> FloatArray:
        """The variables' lower bounds."""
        return self._vectors[1][: self._program.columns]

    @property
    def upper(self) -> FloatArray:
        """The variables' upper bounds."""
        return self._vectors[2][: self._program.columns]

    @property
    def row_lower(self) -> FloatArray:
        """The rows' lower limits."""
        return self._vectors[1][self._program.columns :]

    @property
    def row_upper(self) -> FloatArray:
        """The rows' upper limits."""
        return self._vectors[2][self._program.columns :]

    @cached_property
    def row_names(self) -> tuple[str, ...]:
        """A name for each row."""
        return _spelled_out(self._row_names, "R", self._program.rows)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """A name for each variable."""
        return _spelled_out(self._column_names, "C", self._program.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        limits = self.row_lower, self.row_upper, self.lower, self.upper
        names = {key: self.__dict__[key] for key in ("name", "_row_names", "_column_names")}
        return LinearProgram, (self.c, self.A, *limits, self.offset, self.maximize), names

    def __repr__(self) -> str:
        title = f" {self.name!r}" if self.name else ""
        sense = "maximize" if self.maximize else "minimize"
        return "<LinearProgram{}: {}, {} rows, {} variables>".format(title, sense, *self.shape)


def _converted_program(
    sign: float, c: Any, A: Any, row_lower: Any, row_upper: Any, lower: Any, upper: Any
) -> Program:
    require_same_index(A=A, row_lower=row_lower, row_upper=row_upper)
    require_same_columns(c=c, A=A, lower=lower, upper=upper)
    cost = as_vector(c, "c")
    matrix = np.empty((0, len(cost))) if A is None else as_matrix(A, "A")
    m, n = matrix.shape
    if n != len(cost):
        raise ValueError(f"A must have a column for each of the {len(cost)} entries of c, but has {n}")
    row_limits = as_limits(row_lower, row_upper, m, ("row_lower", "row_upper"))
    program = owned_program(sign, cost, matrix, *row_limits, *as_limits(lower, upper, n))
    assert program is not None
    return program


def _checked_names(names: Iterable[object] | None, argument: str, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    checked = tuple(map(str, names))
    if len(checked) != count:
        raise ValueError(f"{argument} must have {count} entries, but has {len(checked)}")
    return checked


def _spelled_out(names: tuple[str, ...] | str | None, prefix: str, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"{prefix}{k}" for k in range(count))
    return tuple(names.split("\n")[:-1]) if isinstance(names, str) else names
