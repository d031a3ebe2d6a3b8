cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.model.program cimport Program


# A primal-dual point, or a direction.
cdef struct Point:
    double* value  # x, then z
    double* y  # the multipliers of z = A x
    double* slack  # one per pair
    double* multiplier


@cython.final
cdef class Iterate:
    cdef Arena memory
    cdef Program program
    cdef Py_ssize_t bounds, kinks, pairs  # pairs = bounds + 2 kinks
    cdef bint is_smooth, is_curved  # has smooth terms; has some that are not quadratic
    cdef int* bounded  # each bound's variable,
    cdef double* side  # its sign, +1 if it is a lower bound,
    cdef double* limit  # and its value
    cdef double* moves  # per variable: 0 if it is fixed, else 1
    cdef Point point

    cdef double* term_value  # per variable, as are the next three
    cdef double* slope  # cost included
    cdef double* curvature
    cdef double* dual_residual
    cdef double* row_residual  # A x - z
    cdef double* pair_residual  # one per bound, then one per kink
    cdef double* work
    cdef double objective, mu, gap
    cdef double from_primal, from_dual  # each residual's term in the objective less the dual objective
    cdef double primal_norm, dual_norm, primal_error, dual_error

    cdef Point new_point(self) except *
    cdef bint has_term(self, Py_ssize_t variable) noexcept nogil
    cdef int evaluate_terms(
        self, const double* at, double* value, double* slope, double* curvature
    ) except -1 nogil
    cdef int update_residuals(self) except -1 nogil
    cdef void measure(self) noexcept nogil
    cdef void move(self, const Point* direction, double primal_step, double dual_step) noexcept nogil
