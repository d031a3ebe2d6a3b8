cimport cython

from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.sparse.factor cimport SparseFactor
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class SparseSystem(NewtonSystem):
    cdef SparseMatrix A
    cdef SparseFactor factors

    cdef void reload(self) noexcept nogil
