"""Iterative refinement, for every Newton system."""

cimport cython

from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, max_abs

cdef int MOST_ROUNDS = 6
cdef double USEFUL_REDUCTION = 0.5  # a round that does less has met the limit of the factor


@cython.final
cdef class Refinement:
    def __init__(self, Matrix A, NewtonSystem system):
        self.memory, self.A, self.system = Arena.__new__(Arena), A, system
        self.residual = self.memory.doubles(A.columns + A.rows)
        self.trial = self.memory.doubles(A.columns + A.rows)

    cdef bint improve(
        self, const double* diagonal, const double* rhs, double* answer, double column_goal, double row_goal
    ) noexcept nogil:
        """Refine until each block's residual is within its goal; say whether ``answer`` changed."""
        cdef Py_ssize_t size = self.A.columns + self.A.rows
        cdef double error, before
        self.error = error = self.measure(diagonal, rhs, answer, column_goal, row_goal)
        cdef bint changed = False
        for _ in range(MOST_ROUNDS):
            if not error > 1.0:
                break
            copy(size, self.residual, self.trial)
            self.system.solve_within(self.trial, column_goal, row_goal)
            axpy(size, 1.0, answer, self.trial)
            before, error = error, self.measure(diagonal, rhs, self.trial, column_goal, row_goal)
            if error < before:
                copy(size, self.trial, answer)
                self.error, changed = error, True
            if not error < USEFUL_REDUCTION * before:
                break
        return changed

    cdef double measure(
        self, const double* diagonal, const double* rhs, const double* answer, double column_goal,
        double row_goal,
    ) noexcept nogil:
        cdef Py_ssize_t n = self.A.columns, m = self.A.rows
        self.A.multiply_transposed(answer + n, self.residual)
        self.A.multiply(answer, self.residual + n)
        finish_residual(n, 1.0, diagonal, rhs, answer, self.residual)
        finish_residual(m, -1.0, diagonal + n, rhs + n, answer + n, self.residual + n)
        return max(max_abs(n, self.residual) / column_goal, max_abs(m, self.residual + n) / row_goal)


cdef vectorized finish_residual(
    Py_ssize_t size, double sign, Source diagonal, Source rhs, Source answer, Target product
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        product[i] = rhs[i] - sign * diagonal[i] * answer[i] - product[i]
