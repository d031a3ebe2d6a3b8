cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport DenseMatrix


@cython.final
cdef class RoughGram:
    cdef Arena memory
    cdef Py_ssize_t order, depth, panels
    cdef float* entries  # B, one panel of its columns after another
    cdef float* weight  # over the largest
    cdef float* sums  # the result, in panels likewise
    cdef double largest
    cdef double* gram

    cdef bint form(self, const double* weight, double* gram) noexcept nogil


cdef RoughGram new_rough_gram(DenseMatrix A, bint transposed)
