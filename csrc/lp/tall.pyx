"""A dense program with far more rows than columns rests on few of them: freeze the others as slack."""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.freeze.loop cimport Freezable, even_order, freeze_and_verify
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.vectors cimport copy, fill
from convexdet._core.model.program cimport new_program, new_solution
from convexdet._core.simplex.solver cimport Simplex

cdef Py_ssize_t FIRST_ROWS_PER_COLUMN = 4  # about the fewest that usually bound the optimum
# Rows for each column. With many columns it takes more, since the interior-point loop is then the rival.
cdef double TALL = 20.0, TALL_PER_COLUMN = 0.5
cdef Py_ssize_t LEAST_ENTRIES = 10000  # a smaller matrix is passed over at once
cdef double SLACK_TOL = 1e-9  # the simplex method's own


cdef bint is_tall(Program program) noexcept:
    return (
        isinstance(program.A, DenseMatrix) and program.rows * program.columns >= LEAST_ENTRIES
        and program.rows >= max(TALL, TALL_PER_COLUMN * program.columns) * program.columns
    )


cdef Solution basis_from_few_rows(Program program, Monitor monitor):
    """A basis of the whole program, from which the simplex method has little or nothing left to do."""
    cdef SlackRows rows = SlackRows(program)
    freeze_and_verify(rows, FIRST_ROWS_PER_COLUMN * program.columns, monitor)
    return rows.whole


@cython.final
cdef class SlackRows(Freezable):
    cdef Program program
    cdef Solution whole  # a frozen row is basic

    def __init__(self, Program program):
        self.program, self.whole, self.terms = program, new_solution(program), program.rows

    cdef int freeze(self, double* margin) except -1 nogil:
        """With no estimate yet, equalities go first, and then an even sample."""
        cdef Py_ssize_t i, n = self.program.columns
        for i in range(self.terms):
            margin[i] = even_order(i)
            margin[i] -= self.program.lower[n + i] == self.program.upper[n + i]
        return 0

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        cdef Py_ssize_t v, n = self.program.columns
        cdef Program part = with_rows(self.program, released, count)
        cdef Solution solution = new_solution(part)
        cdef Simplex simplex = Simplex(part)
        solution.has_basis = self.whole.has_basis
        for v in range(part.size):
            solution.state[v] = self.whole.state[v if v < n else n + released[v - n]]
        with nogil:
            simplex.solve(solution, monitor)
        for v in range(part.size):
            self.whole.state[v if v < n else n + released[v - n]] = solution.state[v]
        copy(n, solution.value, self.whole.value)
        self.whole.has_basis = True
        return solution.status

    cdef int verify(self, double* margin) except -1 nogil:
        cdef Py_ssize_t i, n = self.program.columns
        self.program.A.multiply(self.whole.value, margin)
        for i in range(self.terms):
            margin[i] = SLACK_TOL + min(
                margin[i] - self.program.lower[n + i], self.program.upper[n + i] - margin[i]
            )
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        """Rows that contradict each other do so among any others."""
        fill(self.terms, INFINITY, margin)
        return True


cdef Program with_rows(Program program, const Py_ssize_t* rows, Py_ssize_t count):
    cdef Py_ssize_t k, n = program.columns
    cdef DenseMatrix A = new_dense(count, n)
    cdef Program part = new_program(A)
    copy(n, program.cost, part.cost)
    copy(n, program.lower, part.lower)
    copy(n, program.upper, part.upper)
    for k in range(count):
        copy(n, (<DenseMatrix>program.A).entries + rows[k] * n, A.entries + k * n)
        part.lower[n + k], part.upper[n + k] = program.lower[n + rows[k]], program.upper[n + rows[k]]
    return part
