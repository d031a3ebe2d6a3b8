"""The smooth functions of probabilities, as terms of a program."""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.linalg.simd cimport Source, Target, larger, vector_log, vectorized
from convexdet._core.model.term cimport SmoothTerm

# Stands in for a probability that is fixed at zero, so that its slope and curvature stay finite.
cdef double TINY = 1e-300


cdef class WeightedTerm(SmoothTerm):
    """A term with one number for each of its functions."""

    cdef object owner
    cdef const double* weight

    def __init__(self, weights):
        self.owner, self.count, self.weight = weights, len(weights), read_doubles(weights, -1)


@cython.final
cdef class Divergence(WeightedTerm):
    """p log(p / q) - p + q. These sum to KL(p || q), and being nonnegative they cannot cancel."""

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        divergence(size, point, self.weight + first, value, slope, curvature)
        return 0


@cython.final
cdef class Surprise(WeightedTerm):
    """w log(w / p) - w + p for observed frequencies w: minus the log-likelihood, up to a constant."""

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        surprise(size, point, self.weight + first, value, slope, curvature)
        return 0


@cython.final
cdef class Square(SmoothTerm):
    """The square of one variable."""

    def __init__(self):
        self.count, self.is_quadratic = 1, True

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        value[0], slope[0], curvature[0] = point[0] * point[0], 2.0 * point[0], 2.0
        return 0


cdef inline double log_ratio(double a, double b) noexcept nogil:
    """log(a / b), with the rounding of the quotient put back where it is near 1."""
    cdef double ratio = a / b
    return vector_log(ratio) + (((a - b) / b - (ratio - 1.0)) if fabs(ratio - 1.0) < 1e-3 else 0.0)


cdef vectorized divergence(
    Py_ssize_t size, Source point, Source q, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double p, reference
    for i in range(size):
        p, reference = larger(point[i], TINY), larger(q[i], TINY)
        slope[i] = log_ratio(p, reference)
        value[i] = p * slope[i] - (p - reference) if point[i] >= 0.0 else INFINITY
        curvature[i] = 1.0 / p if point[i] > 0.0 else 0.0


cdef vectorized surprise(
    Py_ssize_t size, Source point, Source w, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double p, term
    for i in range(size):
        p = larger(point[i], TINY)
        term = w[i] * log_ratio(larger(w[i], TINY), p) - (w[i] - point[i])
        value[i] = term if (point[i] > 0.0) | (w[i] == 0.0) else INFINITY
        slope[i] = 1.0 - w[i] / p
        curvature[i] = w[i] / p / p
