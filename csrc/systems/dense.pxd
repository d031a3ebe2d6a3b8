cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport DenseMatrix
from convexdet._core.systems.rough_gram cimport RoughGram
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class DenseSystem(NewtonSystem):
    cdef Arena memory
    cdef DenseMatrix A
    cdef bint wide
    cdef RoughGram rough  # or None; it serves until it proves too rough
    cdef Py_ssize_t short_size, long_size, border_size
    cdef Py_ssize_t* border  # the long-side entries that are bordered
    cdef double* weight  # of each long-side entry in M
    cdef double* gram  # M, then its factor U
    cdef double* coupling  # inv(U') F, short_size by border_size
    cdef double* schur
    cdef double* floor
    cdef double* shrink  # 1 - gamma E, for each bordered entry
    cdef double* border_part
    cdef double* long_work
    cdef double* short_work

    cdef int start_roughly(self) except -1
    cdef bint factor_roughly(self, const double* short_diagonal) noexcept nogil
    cdef Py_ssize_t factor_gram(self, const double* short_diagonal) noexcept nogil
    cdef Py_ssize_t factor_border(self, const double* long_diagonal) noexcept nogil
