"""The duality gap of covariance selection.

    primal:  minimize  tr(S Y) - log det S + sum penalty_ij |S_ij|
    dual:    maximize  log det W + n   subject to  |W_ij - Y_ij| <= penalty_ij

An infinite penalty is a known zero. The diagonal has no penalty.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, isnan

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport dot, dot_abs, max_abs
from convexdet._core.logdet.inverse cimport factor_log_det, invert_factor

import numpy as np

cdef object empty = np.empty, zeros = np.zeros

cdef enum:
    STRIP = 256  # entries that are worked on the stack at a time


@cython.final
cdef class Judge:
    """Measures the candidate in ``precision``, and leaves its inverse in ``covariance``."""

    def __init__(self, Y, penalty):
        cdef Py_ssize_t i, n = len(Y)
        self.precision, self.covariance, dual = zeros((n, n)), empty((n, n)), empty((n, n))
        self.arrays = Y, penalty, dual
        self.n, self.Y, self.penalty = n, read_doubles(Y, n * n), read_doubles(penalty, n * n)
        self.S, self.inverse = write_doubles(self.precision, -1), write_doubles(self.covariance, -1)
        self.dual = write_doubles(dual, -1)
        for i in range(n):
            self.S[i * n + i] = 1.0

    def is_optimal(self, precision, Monitor monitor):
        self.precision[:] = precision
        return self.accepts(monitor)

    cdef bint accepts(self, Monitor monitor) noexcept nogil:
        """Set the monitor's figures, and say whether the gap is within its tolerance."""
        cdef Py_ssize_t n = self.n
        cdef double log_det = factor_log_det(n, self.S, self.inverse)
        monitor.factorizations += 1
        monitor.objective = monitor.gap = monitor.dual_residual = INFINITY
        if isnan(log_det):
            return False
        invert_factor(n, self.inverse, 0, self.dual)
        monitor.dual_residual = project(n * n, self.S, self.inverse, self.Y, self.penalty, self.dual)
        monitor.objective = dot(n * n, self.S, self.dual) - log_det
        self.rounding = DBL_EPSILON * dot_abs(n * n, self.S, self.dual)
        log_det = factor_log_det(n, self.dual, self.dual)
        monitor.factorizations += 1
        if not isnan(log_det):
            monitor.gap = max(monitor.objective - log_det - n, 0.0)
        return monitor.gap <= monitor.tol + self.rounding


def dual_residual(precision, covariance, sample_covariance, penalty):
    """The distance of ``project``, for matrices in any units."""
    cdef Py_ssize_t area = precision.size
    return project(
        area, read_doubles(precision, area), read_doubles(covariance, area),
        read_doubles(sample_covariance, area), read_doubles(penalty, area), NULL,
    )


cdef double project(
    Py_ssize_t area, const double* S, const double* R, const double* Y, const double* penalty, double* dual
) noexcept nogil:
    """Find the point nearest R that is dual feasible and complementary to S, and return its distance.

    ``dual`` gets that point, unless it is null.
    """
    cdef Py_ssize_t size, k = 0
    cdef double[STRIP] unwanted, errors
    cdef double distance = 0.0
    while k < area:
        size = min(STRIP, area - k)
        point = dual + k if dual != NULL else &unwanted[0]
        nearest_dual(size, S + k, R + k, Y + k, penalty + k, point, errors)
        distance = max(distance, max_abs(size, errors))
        k += size
    return distance


cdef vectorized nearest_dual(
    Py_ssize_t size, Source S, Source R, Source Y, Source penalty, Target dual, Target errors
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double nearest, complementary
    for k in range(size):
        nearest = smaller(larger(R[k] - Y[k], -penalty[k]), penalty[k])
        complementary = copysign(penalty[k], S[k])
        dual[k] = Y[k] + (nearest if S[k] == 0.0 else complementary)
        errors[k] = dual[k] - R[k]
