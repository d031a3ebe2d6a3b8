"""A linear program that is solved again and again with other costs or limits."""

from __future__ import annotations

from threading import RLock
from typing import TYPE_CHECKING, Any, Unpack

from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.border import program_vectors
from convexdet._core.lp.prepared import Prepared
from convexdet._inputs import as_limits, as_vector, require_same_index
from convexdet.lp._solution import LinearSolution, translate

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._inputs import FloatArray
    from convexdet._options import Options
    from convexdet.lp._program import LinearProgram


class PreparedProgram:
    """A solver that keeps a program's scaling, workspace and last basis; see `LinearProgram.prepare`.

    It holds its own copy of the costs and limits, so the model it came from never changes. Threads that share
    one take turns. A pickle or a copy has the present costs and limits, but no basis.

    Examples
    --------
    >>> from convexdet import LinearProgram
    >>> solver = LinearProgram([3, 2], [[1, 1], [1, 3]], None, [4, 9], 0, [3, None], maximize=True).prepare()
    >>> solver.solve().x
    array([3., 1.])
    >>> solver.solve(c=[1, 2]).x
    array([1.5, 2.5])
    >>> solver.solve(row_upper=[5, 9]).x  # the costs are still [1, 2]
    array([3., 2.])
    """

    __slots__ = ("_core", "_is_solving", "_lock", "_model", "_sign")

    def __init__(self, model: LinearProgram) -> None:
        self._model, self._core, self._sign = model, Prepared(model._program), model._sign
        self._lock, self._is_solving = RLock(), False

    def solve(
        self,
        c: ArrayLike | None = None,
        row_lower: Any = None,
        row_upper: Any = None,
        lower: Any = None,
        upper: Any = None,
        **options: Unpack[Options],
    ) -> LinearSolution:
        """Replace the vectors that are given, and solve to a vertex from the last basis.

        A change lasts until it is replaced. A call that is refused changes nothing.

        Parameters
        ----------
        c : array_like of shape (n,), optional
        row_lower, row_upper : array_like of shape (m,) or float, optional
        lower, upper : array_like of shape (n,) or float, optional
            ``None`` keeps the present values; an infinity opens a side.
        **options
            See `Options`.
        """
        monitor = Monitor(options)
        with self._lock:
            if self._is_solving:
                raise RuntimeError("a callback cannot call the prepared solver that is calling it")
            try:
                self._is_solving = True
                if not self._core.change(self._sign, c, row_lower, row_upper, lower, upper):
                    self._convert_and_change(c, row_lower, row_upper, lower, upper)
                return translate(self._core.solve(monitor), self._sign, monitor)
            finally:
                self._is_solving = False

    def _convert_and_change(self, c: Any, row_lower: Any, row_upper: Any, lower: Any, upper: Any) -> None:
        require_same_index(c=c, lower=lower, upper=upper)
        require_same_index(row_lower=row_lower, row_upper=row_upper)
        given = (c, row_lower, row_upper, lower, upper)
        vectors = [old if new is None else new for new, old in zip(given, self._vectors(), strict=True)]
        m, n = self._model.shape
        cost = as_vector(vectors[0], "c", n)
        row_limits = as_limits(vectors[1], vectors[2], m, ("row_lower", "row_upper"))
        changed = self._core.change(self._sign, cost, *row_limits, *as_limits(vectors[3], vectors[4], n))
        assert changed

    def _vectors(self) -> tuple[FloatArray, ...]:
        """The present costs and limits, in the order of the arguments of `solve`."""
        cost, lower, upper = program_vectors(self._core.program)
        n = len(cost)
        return self._sign * cost, lower[n:], upper[n:], lower[:n], upper[:n]

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return PreparedProgram, (self._model,), self._vectors()

    def __setstate__(self, vectors: tuple[FloatArray, ...]) -> None:
        self._convert_and_change(*vectors)

    def __repr__(self) -> str:
        return f"<PreparedProgram: {self._core.program.rows} rows, {self._core.program.columns} variables>"
