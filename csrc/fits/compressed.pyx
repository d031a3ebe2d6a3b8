"""Sparse regressors, read where they lie. A transposition costs as much as ten products, so it waits."""

cimport cython

from convexdet._core.base.arrays cimport read_doubles, read_ints
from convexdet._core.linalg.matrix cimport as_core_matrix, transpose_lines

from numpy import ndarray


@cython.final
cdef class Compressed(Matrix):
    cdef const Lines* lines(self, bint by_column) except NULL nogil:
        cdef Py_ssize_t count = self.columns if by_column else self.rows, size = self.nonzeros
        cdef Lines* wanted = &self.held[by_column]
        if wanted.start == NULL:
            wanted[0] = Lines(
                count, self.memory.ints(count + 1), self.memory.ints(size), self.memory.doubles(size)
            )
            transpose_lines(&self.held[not by_column], wanted)
        return wanted


cdef Matrix as_regressors(object A):
    """Borrow a dense array, or a sparse one that has no duplicates."""
    if type(A) is ndarray:
        return as_core_matrix(A)
    cdef Compressed matrix = Compressed.__new__(Compressed)
    cdef bint by_column = A.format != "csr"
    A = A.tocsc() if by_column else A
    if not (A.has_sorted_indices and A.data.all()):  # the two directions must hold the same entries
        A = A.sorted_indices()
        A.eliminate_zeros()
    matrix.rows, matrix.columns = A.shape
    cdef Py_ssize_t count = matrix.columns if by_column else matrix.rows
    start, index = A.indptr.astype("intc", copy=False), A.indices.astype("intc", copy=False)
    matrix.owners, matrix.memory, matrix.nonzeros = (start, index, A.data), Arena.__new__(Arena), A.nnz
    matrix.held[by_column] = Lines(
        count, <int*>read_ints(start, count + 1), <int*>read_ints(index, -1),
        <double*>read_doubles(A.data, -1),
    )
    return matrix
