cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Lines, Matrix


@cython.final
cdef class Compressed(Matrix):
    cdef tuple owners
    cdef Arena memory
    cdef Py_ssize_t nonzeros
    cdef Lines[2] held  # by rows and by columns; `start` is NULL until they are asked for

    cdef const Lines* lines(self, bint by_column) except NULL nogil


cdef Matrix as_regressors(object A)


cdef inline double sparse_dot(
    Py_ssize_t count, const int* index, const double* value, const double* x
) noexcept nogil:
    cdef Py_ssize_t four, k
    cdef double a = 0.0, b = 0.0, c = 0.0, d = 0.0  # so that no sum waits for another
    for four in range(count >> 2):
        k = 4 * four
        a, b = a + value[k] * x[index[k]], b + value[k + 1] * x[index[k + 1]]
        c, d = c + value[k + 2] * x[index[k + 2]], d + value[k + 3] * x[index[k + 3]]
    for k in range(count & ~3, count):
        a += value[k] * x[index[k]]
    return (a + b) + (c + d)


cdef inline void sparse_axpy(
    Py_ssize_t count, const int* index, const double* value, double factor, double* y
) noexcept nogil:
    """The indices differ, so four entries can be read before any is written."""
    cdef Py_ssize_t four, k
    cdef double[4] sums
    for four in range(count >> 2):
        for k in range(4):
            sums[k] = y[index[4 * four + k]] + factor * value[4 * four + k]
        for k in range(4):
            y[index[4 * four + k]] = sums[k]
    for k in range(count & ~3, count):
        y[index[k]] += factor * value[k]
