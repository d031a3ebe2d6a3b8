"""The one form that the solvers take, and their answer."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data, new_array, read_doubles
from convexdet._core.base.status cimport INFEASIBLE, RUNNING, UNBOUNDED
from convexdet._core.linalg.matrix cimport as_core_matrix
from convexdet._core.linalg.vectors cimport copy, dot, fill


@cython.final
cdef class Program:
    """minimize  offset + cost' x + kinks(x, z) + column_term(x) + row_term(z)

    subject to z = A x and lower <= (x, z) <= upper. Without kinks and terms it is a linear program. The
    bounds of a variable that has a smooth term lie within that term's domain.
    """

    cdef int allocate_kinks(self, Py_ssize_t count) except -1:
        self.kinks = Kinks(
            count, self.memory.indices(count), self.memory.doubles(count), self.memory.doubles(count),
            self.memory.doubles(count),
        )
        return 0

    cdef double shown_objective(self, const double* x, double own_objective) noexcept nogil:
        if self.shown_cost == NULL:
            return own_objective
        return self.shown_offset + dot(self.columns, self.shown_cost, x)

    def set_kinks(self, variable, position, left, right):
        """Add max(left (v - position), right (v - position)) for each listed variable; one may recur."""
        cdef Py_ssize_t k, count = len(variable)
        cdef const Py_ssize_t* chosen = <Py_ssize_t*>array_data(
            variable, "ilq", sizeof(Py_ssize_t), count, False
        )
        self.allocate_kinks(count)
        for k in range(count):
            if not 0 <= chosen[k] < self.size:
                raise IndexError(f"there is no variable {chosen[k]}")
            self.kinks.variable[k] = chosen[k]
        copy(count, read_doubles(position, count), self.kinks.position)
        copy(count, read_doubles(left, count), self.kinks.left)
        copy(count, read_doubles(right, count), self.kinks.right)


cdef Program new_program(Matrix A):
    """A program on A with zero costs and free variables, to be filled in."""
    cdef Program program = Program.__new__(Program)
    cdef Arena memory = Arena.__new__(Arena)
    program.memory, program.A = memory, A
    program.rows, program.columns, program.size = A.rows, A.columns, A.rows + A.columns
    program.cost = memory.doubles(A.columns)
    program.lower, program.upper = memory.doubles(program.size), memory.doubles(program.size)
    fill(program.size, -INFINITY, program.lower)
    fill(program.size, INFINITY, program.upper)
    return program


cdef Program with_matrix(Program program, Matrix A, bint keep_objective):
    """A copy of the program's limits, and of its objective if wanted, on a matrix of the same shape."""
    cdef Program other = new_program(A)
    cdef Kinks kinks = program.kinks
    copy(program.size, program.lower, other.lower)
    copy(program.size, program.upper, other.upper)
    if keep_objective:
        copy(program.columns, program.cost, other.cost)
        other.offset = program.offset
        other.column_term, other.row_term = program.column_term, program.row_term
    if keep_objective and kinks.count:
        other.allocate_kinks(kinks.count)
        memcpy(other.kinks.variable, kinks.variable, kinks.count * sizeof(Py_ssize_t))
        copy(kinks.count, kinks.position, other.kinks.position)
        copy(kinks.count, kinks.left, other.kinks.left)
        copy(kinks.count, kinks.right, other.kinks.right)
    return other


def make_program(cost, A, row_lower, row_upper, lower, upper):
    """A program from checked arrays, and a ``Matrix`` or what ``as_core_matrix`` takes."""
    cdef Program program = new_program(A if isinstance(A, Matrix) else as_core_matrix(A))
    cdef Py_ssize_t m = program.rows, n = program.columns
    copy(n, read_doubles(cost, n), program.cost)
    copy(n, read_doubles(lower, n), program.lower)
    copy(n, read_doubles(upper, n), program.upper)
    copy(m, read_doubles(row_lower, m), program.lower + n)
    copy(m, read_doubles(row_upper, m), program.upper + n)
    return program


@cython.final
cdef class Solution:
    """A primal and dual point of a program, with its basis or certificate. The properties are copies.

    Multipliers y prove infeasibility when the least of y' z over the row limits exceeds the most of
    (A' y)' x over the bounds. So y is positive on a row whose lower limit is used, as row duals are.
    """

    @property
    def code(self):
        return <int>self.status

    @property
    def x(self):
        return new_array(self.value, self.columns)

    @property
    def row_values(self):
        return new_array(self.value + self.columns, self.rows)

    @property
    def reduced_costs(self):
        return new_array(self.dual, self.columns)

    @property
    def row_duals(self):
        return new_array(self.dual + self.columns, self.rows)

    @property
    def certificate(self):
        if self.status == INFEASIBLE:
            return new_array(self.ray + self.columns, self.rows)
        return new_array(self.ray, self.columns) if self.status == UNBOUNDED else None

    @property
    def basis(self):
        """For each column, then each row: 0 basic, 1 at its lower bound, 2 at its upper, 3 at zero."""
        import numpy as np

        return np.frombuffer((<char*>self.state)[:self.size], np.int8) if self.has_basis else None


cdef Solution new_solution(Program program):
    return allocate_solution(program.rows, program.columns)


cdef Solution copy_solution(Solution solution):
    cdef Solution other = allocate_solution(solution.rows, solution.columns)
    other.status, other.objective, other.has_basis = solution.status, solution.objective, solution.has_basis
    copy(solution.size, solution.value, other.value)
    copy(solution.size, solution.dual, other.dual)
    copy(solution.size, solution.ray, other.ray)
    memcpy(other.state, solution.state, solution.size)
    return other


cdef Solution allocate_solution(Py_ssize_t rows, Py_ssize_t columns):
    cdef Solution solution = Solution.__new__(Solution)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t size = rows + columns
    solution.memory, solution.status = memory, RUNNING
    solution.rows, solution.columns, solution.size = rows, columns, size
    solution.value, solution.dual = memory.doubles(size), memory.doubles(size)
    solution.ray, solution.state = memory.doubles(size), memory.flags(size)
    return solution
