"""Operations on contiguous vectors, each compiled for every instruction set."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, frexp, ldexp

from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized

cdef extern from "linalg/reductions.h" nogil:
    double cd_sum(Py_ssize_t size, const double* x)
    double cd_sum_abs(Py_ssize_t size, const double* x)
    double cd_max(Py_ssize_t size, const double* x)
    double cd_min(Py_ssize_t size, const double* x)
    double cd_max_abs(Py_ssize_t size, const double* x)
    double cd_zero_if_finite(Py_ssize_t size, const double* x)
    double cd_dot(Py_ssize_t size, const double* x, const double* y)
    double cd_dot_abs(Py_ssize_t size, const double* x, const double* y)
    double cd_max_abs_product(Py_ssize_t size, const double* x, const double* y)


cdef double total(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_sum(size, x)


cdef double sum_abs(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_sum_abs(size, x)


cdef double maximum(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_max(size, x)


cdef double minimum(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_min(size, x)


cdef double max_abs(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_max_abs(size, x)


cdef double dot(Py_ssize_t size, const double* x, const double* y) noexcept nogil:
    return cd_dot(size, x, y)


cdef double dot_abs(Py_ssize_t size, const double* x, const double* y) noexcept nogil:
    return cd_dot_abs(size, x, y)


cdef double max_abs_product(Py_ssize_t size, const double* x, const double* y) noexcept nogil:
    return cd_max_abs_product(size, x, y)


cdef bint all_finite(Py_ssize_t size, const double* x) noexcept nogil:
    return cd_zero_if_finite(size, x) == 0.0


cdef void fill(Py_ssize_t size, double value, double* x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] = value


cdef void scale(Py_ssize_t size, double factor, double* x) noexcept nogil:
    scale_loop(size, factor, x)


cdef void axpy(Py_ssize_t size, double factor, const double* x, double* y) noexcept nogil:
    axpy_loop(size, factor, x, y)


cdef void multiply_entries(Py_ssize_t size, const double* x, const double* y, double* out) noexcept nogil:
    """``out`` may be ``x`` or ``y``."""
    multiply_loop(size, x, y, out)


cdef void clip(Py_ssize_t size, const double* lower, const double* upper, double* x) noexcept nogil:
    clip_loop(size, lower, upper, x)


cpdef double power_of_two(double size) noexcept nogil:
    """A unit whose use rounds nothing: the least not below ``size`` that has an inverse, or 1 for no size."""
    cdef int exponent
    if not 0.0 < size < INFINITY:
        return 1.0
    size = min(max(size, DBL_MIN), 1.0 / DBL_MIN)
    return size if frexp(size, &exponent) == 0.5 else ldexp(1.0, exponent)


cdef vectorized scale_loop(Py_ssize_t size, double factor, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] *= factor


cdef vectorized axpy_loop(Py_ssize_t size, double factor, Source x, Target y) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        y[i] += factor * x[i]


cdef vectorized multiply_loop(Py_ssize_t size, const double* x, const double* y, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = x[i] * y[i]


cdef vectorized clip_loop(Py_ssize_t size, Source lower, Source upper, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] = smaller(larger(x[i], lower[i]), upper[i])
