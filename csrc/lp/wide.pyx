"""A dense program with far more columns than rows leaves most of them at their lower bounds.

Sifting pivots on a part, prices the whole, and gives the places of the oldest columns to those that gain.
"""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL
from convexdet._core.linalg.blas cimport gemv_transposed
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, max_abs, minimum
from convexdet._core.model.program cimport AT_LOWER, BASIC, new_program, new_solution, with_matrix

cdef Py_ssize_t PLACES_PER_ROW = 5, SPARE_PLACES = 7
cdef Py_ssize_t WIDE = 3  # times the places; a narrower matrix is passed over at once
cdef Py_ssize_t PLACES_PER_NEWCOMER = 4  # so that a column is kept for several rounds
cdef int MOST_ROUNDS = 100  # on smooth columns each halves the distance to the optimal ones


@cython.final
cdef class Sifter:
    cdef Status solve(self, Monitor monitor) except RAISED nogil:
        """Go on from the last basis. An OPTIMAL or INFEASIBLE part then speaks for the whole."""
        cdef Status status
        for _ in range(MOST_ROUNDS):
            status = self.simplex.solve(self.solution, monitor)
            if self.part is self.whole or status != OPTIMAL and status != INFEASIBLE:
                return status
            if not self.admit_gainful(status == OPTIMAL):
                return status
        return NUMERICAL

    cdef void admit(self, Py_ssize_t j) noexcept nogil:
        """Give a column the place of a nonbasic one, which leaves the factors of the basis as they are."""
        if self.place[j] >= 0:
            return
        cdef Py_ssize_t k = self.oldest, places = self.part.columns
        while self.solution.state[k] == BASIC:
            k = (k + 1) % places
        self.place[self.column[k]], self.oldest = -1, (k + 1) % places
        put_column(self, k, j)

    cdef Py_ssize_t admit_gainful(self, bint is_feasible) noexcept nogil:
        """Neighbouring columns are often alike, so the best of each stretch joins. Returns how many did."""
        cdef Py_ssize_t j, k, end, best, count = 0, m = self.whole.rows, n = self.whole.columns
        cdef Py_ssize_t stretches = self.part.columns // PLACES_PER_NEWCOMER
        cdef const double* y = (self.solution.dual if is_feasible else self.solution.ray) + self.part.columns
        cdef double least, tol = self.simplex.optimality_tol * (1.0 if is_feasible else max_abs(m, y))
        cdef double* reduced = self.reduced_cost
        if is_feasible:
            copy(n, self.whole.cost, reduced)
        else:
            clear(n, reduced)
        gemv_transposed(m, n, -1.0, (<DenseMatrix>self.whole.A).entries, n, y, reduced)
        for k in range(self.part.columns):
            reduced[self.column[k]] = 0.0
        for k in range(stretches if minimum(n, reduced) < -tol else 0):
            j, end, best, least = n * k // stretches, n * (k + 1) // stretches, -1, -tol
            for j in range(j, end if minimum(end - j, reduced + j) < -tol else j):
                if reduced[j] < least and self.whole.upper[j] > 0.0:
                    best, least = j, reduced[j]
            if best >= 0:
                self.admit(best)
                count += 1
        return count


cdef bint is_wide(Program program) noexcept:
    """Whether sifting suits it. Each column must have a lower bound only, or be fixed."""
    cdef Py_ssize_t j
    if not isinstance(program.A, DenseMatrix) or program.columns < WIDE * places_for(program):
        return False
    for j in range(program.columns):
        if program.lower[j] == -INFINITY or program.lower[j] < program.upper[j] < INFINITY:
            return False
    return True


cdef Sifter new_sifter(Program program):
    """The first part is an even sample of the columns, or all of a program that is not wide."""
    cdef Sifter self = Sifter.__new__(Sifter)
    cdef Py_ssize_t k, m = program.rows, n = program.columns, places = n
    self.whole = self.part = program
    if is_wide(program):
        places = places_for(program)
        self.whole, self.part = from_lower_bounds(program), new_program(new_dense(m, places))
        copy(m, self.whole.lower + n, self.part.lower + places)
        copy(m, self.whole.upper + n, self.part.upper + places)
        self.part.offset = self.whole.offset
    self.simplex, self.solution = Simplex(self.part), new_solution(self.part)
    self.column, self.place = self.solution.memory.indices(places), self.solution.memory.indices(n)
    self.reduced_cost = self.solution.memory.doubles(n)
    for k in range(n):
        self.place[k] = -1
    for k in range(places):
        put_column(self, k, k * (n - 1) // max(places - 1, 1))
    return self


cdef Solution basis_from_few_columns(Program program, Monitor monitor):
    """A basis of the whole program, from which the simplex method has little or nothing left to do."""
    cdef Sifter sifter = new_sifter(program)
    cdef Solution whole = new_solution(program)
    cdef Py_ssize_t v, places = sifter.part.columns
    with nogil:
        sifter.solve(monitor)
    for v in range(program.columns):
        whole.state[v] = AT_LOWER if sifter.place[v] < 0 else sifter.solution.state[sifter.place[v]]
    for v in range(program.rows):
        whole.state[program.columns + v] = sifter.solution.state[places + v]
    whole.has_basis = True
    return whole


cdef Program from_lower_bounds(Program program):
    """The program in x less its lower bounds, so that a column outside the part adds nothing to the rows."""
    cdef Program moved = with_matrix(program, program.A, True)
    cdef double* origin = moved.memory.doubles(program.size)
    copy(program.columns, program.lower, origin)
    program.A.multiply(origin, origin + program.columns)
    axpy(program.size, -1.0, origin, moved.lower)
    axpy(program.size, -1.0, origin, moved.upper)
    moved.offset += dot(program.columns, program.cost, origin)
    return moved


cdef inline Py_ssize_t places_for(Program program) noexcept:
    return PLACES_PER_ROW * program.rows + SPARE_PLACES


cdef void put_column(Sifter self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t i, n = self.whole.columns, places = self.part.columns
    self.column[k], self.place[j], self.solution.state[k] = j, k, AT_LOWER
    self.part.cost[k] = self.whole.cost[j]
    self.part.lower[k], self.part.upper[k] = self.whole.lower[j], self.whole.upper[j]
    for i in range(self.part.rows if self.part is not self.whole else 0):
        (<DenseMatrix>self.part.A).entries[i * places + k] = (<DenseMatrix>self.whole.A).entries[i * n + j]
