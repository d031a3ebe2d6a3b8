"""Knowledge as the barrier method takes it: homogeneous inequalities and equalities on one vector.

The vector is (one, level, shift, coefficients of S). ``one`` multiplies every constant, ``level`` is the
floor on the eigenvalues under a condition limit, and ``shift`` loosens every inequality during the search
for a feasible point. S is in working units: diag(scale) S diag(scale), for the caller's S.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexdet._core.logdet.cone import Cone, Rows
from convexdet._core.logdet.equations import Equations
from convexdet._core.logdet.matrix_cone import MatrixCone

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.logdet.structure import Structure
    from convexdet._inputs import FloatArray

ONE, LEVEL, SHIFT = range(3)
LEADING = 3
# An equality is implied by the others when this little of it is left after their elimination.
_IMPLIED = 1e-10


class Block(NamedTuple):
    """The inequality  sum of x[e] constants[e] + sign T' S T ⪰ 0  over the leading entries; T = None is I."""

    constants: FloatArray
    sign: float
    T: FloatArray | None
    owner: int | None  # the position of the limit that gave it

    def on_subspace(self, basis: FloatArray) -> Block:
        T = basis if self.T is None else self.T @ basis
        return Block(basis.T @ self.constants @ basis, self.sign, np.ascontiguousarray(T), self.owner)


class Source(NamedTuple):
    """A limit's linear form  row @ x = tr(M S) + row[ONE]."""

    owner: int
    M: FloatArray
    row: FloatArray


class System:
    """``blocks[0]`` is S ⪰ 0. ``rows @ x >= 0``. ``equalities @ x = 0``, with the identity at ``pivots``."""

    def __init__(self, structure: Structure, scale: FloatArray) -> None:
        self.structure, self.scale = structure, scale
        self.size = LEADING + structure.size
        self.blocks: list[Block] = []
        self.rows: list[FloatArray] = []
        self.given_rows: list[Source] = []
        self.given_equalities: list[Source] = []
        self.stated = 0  # how many limits have been added
        self.equalities, self.pivots = np.empty((0, self.size)), np.empty(0, np.intc)
        self.has_level = False
        self.add_block(1.0)

    def add_block(
        self,
        sign: float,
        T: FloatArray | None = None,
        one: FloatArray | None = None,
        level: FloatArray | None = None,
    ) -> None:
        order = self.structure.n if T is None else T.shape[1]
        constants = np.zeros((LEADING, order, order))
        for entry, matrix in ((ONE, one), (LEVEL, level), (SHIFT, np.eye(order))):
            if matrix is not None:
                constants[entry] = matrix
        self.has_level |= level is not None
        T = None if T is None else np.ascontiguousarray(T)
        self.blocks.append(Block(constants, sign, T, self.stated if self.blocks else None))

    def add_row(self, M: FloatArray, constant: float, *, equality: bool = False) -> None:
        """tr(M S) + constant >= 0, or = 0."""
        row = self.linear_form(M, constant)
        # Where the structure cancels the trace, the rest is rounding.
        row[LEADING:][np.abs(row[LEADING:]) <= np.finfo(float).eps * np.abs(M).max()] = 0.0
        if not (size := np.abs(row).max()):
            return
        source = Source(self.stated, M / size, row / size)
        if equality:
            self.given_equalities.append(source)
        else:
            self.given_rows.append(source)
            self.rows.append(source.row + self.unit(SHIFT))

    def require_positive_one(self) -> None:
        self.rows.append(self.unit(ONE) + self.unit(SHIFT))

    def linear_form(self, M: FloatArray, constant: float = 0.0) -> FloatArray:
        return np.concatenate([[constant, 0.0, 0.0], self.structure.traces(M)])

    def unit(self, entry: int) -> FloatArray:
        return np.eye(1, self.size, entry).ravel()

    def matrix(self, x: FloatArray) -> FloatArray:
        return self.structure.matrix(x[LEADING:])

    def gradient(self, form: FloatArray) -> FloatArray:
        """The matrix of the structure whose linear form this is. The structure's basis is orthogonal."""
        squared_norms = self.structure.traces(self.structure.matrix(np.ones(self.structure.size)))
        return self.structure.matrix(form[LEADING:] / squared_norms)

    def impose(self, equalities: list[FloatArray], noise: float = _IMPLIED) -> None:
        """Add equalities. Those that contradict the others force ``one`` to zero."""
        self.equalities, self.pivots = self._eliminate(equalities, noise)

    def equations(self, held: list[FloatArray]) -> Equations:
        """The Newton system for steps that keep the equalities, and change none of the forms ``held``."""
        if not self.has_level:
            held = [*held, self.unit(LEVEL)]
        return Equations(*self._eliminate(held, _IMPLIED))

    def cones(self) -> list[Cone]:
        cones: list[Cone] = [MatrixCone(self.structure, C, sign, T) for C, sign, T, _ in self.blocks]
        return [*cones, Rows(np.array(self.rows))] if self.rows else cones

    def _eliminate(self, added: list[FloatArray], noise: float) -> tuple[FloatArray, NDArray[np.intc]]:
        """Gauss-Jordan elimination with complete pivoting, in which ``one`` is the last choice of pivot."""
        rest = np.reshape(added, (-1, self.size))
        rest = rest - rest[:, self.pivots] @ self.equalities
        done, pivots = self.equalities, list(self.pivots)
        while len(rest := rest[np.abs(rest).max(axis=1) > noise]):
            sizes = np.abs(rest)
            if sizes[:, ONE + 1 :].max() > noise:
                sizes[:, ONE] = 0.0
            row, column = np.unravel_index(sizes.argmax(), sizes.shape)
            chosen = rest[row] / rest[row, column]
            rest -= np.outer(rest[:, column], chosen)
            done = np.vstack([done - np.outer(done[:, column], chosen), chosen])
            pivots.append(column)
        return done, np.array(pivots, np.intc)
