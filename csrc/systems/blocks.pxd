cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Matrix
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class BlockMatrix(Matrix):
    cdef Arena memory
    cdef Py_ssize_t coupling_rows
    cdef double* lines  # each column's entries in the coupling rows, one column after another
    cdef int* block  # each column's block row, or -1
    cdef double* share  # and its entry there

    cdef Matrix written_out(self)


@cython.final
cdef class BlockSystem(NewtonSystem):
    cdef Arena memory
    cdef BlockMatrix A
    cdef double* pivot  # one per block
    cdef double* weight  # one per column, then one per block
    cdef double* centered  # a line for each column, then each block's mean
    cdef double* schur
    cdef double* floor
    cdef double* column_work
    cdef double* row_work

    cdef void center_blocks(self, const double* block_diagonal) noexcept nogil


cdef BlockMatrix new_block_matrix(Py_ssize_t coupling_rows, Py_ssize_t most_columns)
