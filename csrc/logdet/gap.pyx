"""The duality gap of covariance selection.

    primal:  minimize  tr(S Y) - log det S + sum penalty_ij |S_ij|
    dual:    maximize  log det W + n   subject to  |W_ij - Y_ij| <= penalty_ij

An infinite penalty is a known zero. The diagonal has no penalty, whatever ``penalty`` holds there.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, isnan

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.linalg.vectors cimport dot, dot_abs
from convexdet._core.logdet.inverse cimport factor_log_det, invert_factor

import numpy as np


@cython.final
cdef class Judge:
    """Measures the candidate in ``precision``, and leaves its inverse in ``covariance``."""

    def __init__(self, Y, penalty):
        cdef Py_ssize_t n = len(Y)
        self.precision, self.covariance, dual = np.eye(n), np.eye(n), np.empty((n, n))
        self.arrays = Y, penalty, dual
        self.n, self.Y, self.penalty = n, read_doubles(Y, n * n), read_doubles(penalty, n * n)
        self.S, self.inverse = write_doubles(self.precision, -1), write_doubles(self.covariance, -1)
        self.dual = write_doubles(dual, -1)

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
        monitor.dual_residual = self.project_inverse()
        monitor.objective = dot(n * n, self.S, self.dual) - log_det
        self.rounding = DBL_EPSILON * dot_abs(n * n, self.S, self.dual)
        log_det = factor_log_det(n, self.dual, self.dual)
        monitor.factorizations += 1
        if not isnan(log_det):
            monitor.gap = max(monitor.objective - log_det - n, 0.0)
        return monitor.gap <= monitor.tol + self.rounding

    cdef double project_inverse(self) noexcept nogil:
        """Find the dual point nearest inv(S) that is complementary to S, and return its distance."""
        cdef Py_ssize_t i, k, n = self.n
        cdef double limit, distance = 0.0
        for i in range(n):
            for k in range(i * n, i * n + n):
                limit = self.penalty[k] if k != i * n + i else 0.0
                self.dual[k] = nearest_dual(self.S[k], self.inverse[k], self.Y[k], limit)
                distance = max(distance, fabs(self.dual[k] - self.inverse[k]))
        return distance


def dual_residual(precision, covariance, sample_covariance, penalty):
    """The distance of ``project_inverse``, for matrices in any units. The penalty's diagonal must be zero."""
    cdef Py_ssize_t k, area = len(precision) ** 2
    cdef const double* S = read_doubles(precision, area)
    cdef const double* R = read_doubles(covariance, area)
    cdef const double* Y = read_doubles(sample_covariance, area)
    cdef const double* limit = read_doubles(penalty, area)
    cdef double distance = 0.0
    for k in range(area):
        distance = max(distance, fabs(nearest_dual(S[k], R[k], Y[k], limit[k]) - R[k]))
    return distance


cdef inline double nearest_dual(double S, double R, double Y, double limit) noexcept nogil:
    return Y + (min(max(R - Y, -limit), limit) if S == 0.0 else copysign(limit, S))
