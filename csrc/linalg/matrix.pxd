cimport cython

from convexdet._core.base.memory cimport Arena


cdef class Matrix:
    cdef readonly Py_ssize_t rows, columns

    cdef void multiply(self, const double* x, double* out) noexcept nogil  # out = A x
    cdef void multiply_transposed(self, const double* y, double* out) noexcept nogil  # out = A' y
    # |A| |x| and |A|' |y|: the sizes against which the rounding of those products is judged.
    cdef void multiply_abs(self, const double* x, double* out) noexcept nogil
    cdef void multiply_abs_transposed(self, const double* y, double* out) noexcept nogil


@cython.final
cdef class DenseMatrix(Matrix):
    cdef object owner
    cdef double* entries  # row-major; never written where it is borrowed from the caller


# One direction of a sparse matrix: line k has the entries start[k] to start[k + 1], sorted by index.
cdef struct Lines:
    Py_ssize_t count
    int* start
    int* index
    double* value


@cython.final
cdef class SparseMatrix(Matrix):
    cdef Arena memory
    cdef readonly Py_ssize_t nonzeros
    cdef Lines by_column, by_row


cdef DenseMatrix dense_view(Py_ssize_t rows, Py_ssize_t columns, const double* entries, object owner)
cdef DenseMatrix new_dense(Py_ssize_t rows, Py_ssize_t columns)
cdef SparseMatrix allocate_sparse(Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t nonzeros)
cdef SparseMatrix new_sparse(
    Py_ssize_t rows, Py_ssize_t columns, const int* start, const int* index, const double* value
)
cdef Py_ssize_t count_nonzeros(DenseMatrix dense) noexcept
cdef DenseMatrix dense_copy(SparseMatrix sparse)
cdef SparseMatrix sparse_copy(DenseMatrix dense)
cdef void transpose_lines(const Lines* source, Lines* target) noexcept nogil
cpdef Matrix as_core_matrix(object A)
