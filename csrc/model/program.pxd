cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport Status
from convexdet._core.linalg.matrix cimport Matrix
from convexdet._core.model.term cimport SmoothTerm


# The function max(left (v - position), right (v - position)) of one variable v, with left < right.
cdef struct Kinks:
    Py_ssize_t count
    Py_ssize_t* variable
    double* position
    double* left
    double* right


@cython.final
cdef class Program:
    cdef Arena memory
    cdef readonly Matrix A
    cdef readonly Py_ssize_t rows, columns, size  # size = columns + rows
    cdef double* cost  # one per column
    cdef double* lower  # one per variable: the columns x, then the rows z
    cdef double* upper
    cdef public double offset
    cdef Kinks kinks
    cdef public SmoothTerm column_term, row_term  # on the first `count` columns, and rows; or None
    cdef const double* shown_cost  # if set, these give the objective in the caller's units, for the log
    cdef double shown_offset

    cdef int allocate_kinks(self, Py_ssize_t count) except -1
    cdef double shown_objective(self, const double* x, double own_objective) noexcept nogil


cdef enum:  # where a variable stands in a basis
    BASIC = 0
    AT_LOWER = 1  # a fixed variable too
    AT_UPPER = 2
    AT_ZERO = 3  # nonbasic, between bounds that are infinite or too far away to stand on


@cython.final
cdef class Solution:
    cdef Arena memory
    cdef readonly Py_ssize_t rows, columns, size
    cdef Status status
    cdef readonly double objective
    cdef double* value  # x, then z = A x
    cdef double* dual  # the reduced costs c - A' y, then the row duals y; positive at a lower bound
    cdef double* ray  # UNBOUNDED: a direction in its first part; INFEASIBLE: multipliers y in its second
    cdef signed char* state
    cdef readonly bint has_basis


cdef Program new_program(Matrix A)
cdef Program with_matrix(Program program, Matrix A, bint keep_objective)
cdef Solution new_solution(Program program)
cdef Solution copy_solution(Solution solution)
