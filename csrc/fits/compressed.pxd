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
    cdef Py_ssize_t pair
    cdef double even = 0.0, odd = 0.0  # two sums, so that neither waits for the other
    for pair in range(count >> 1):
        even += value[2 * pair] * x[index[2 * pair]]
        odd += value[2 * pair + 1] * x[index[2 * pair + 1]]
    if count:
        even += (count & 1) * value[count - 1] * x[index[count - 1]]
    return even + odd


cdef inline void sparse_axpy(
    Py_ssize_t count, const int* index, const double* value, double factor, double* y
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        y[index[k]] += factor * value[k]
