"""The Newton system of a few dense coupling rows C, above block rows that share no column.

In the normal equations (A inv(Dx) A' + Dz) w = A inv(Dx) r - s the block rows form a diagonal, with the
pivots p = Dz + sum_j share_j^2 / Dx_j. Eliminating them leaves, from each block, the scatter of its columns

    sum_j (C_j - share_j mean) (C_j - share_j mean)' / Dx_j + Dz mean mean',
    mean = sum_j share_j C_j / (Dx_j p).

That is a sum of squares, so nothing cancels, and its cost is linear in the columns.
"""

cimport cython

from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed, transpose
from convexdet._core.linalg.cholesky cimport cholesky_solve, factor_semidefinite
from convexdet._core.linalg.matrix cimport (
    DenseMatrix,
    Lines,
    SparseMatrix,
    allocate_sparse,
    count_nonzeros,
    dense_view,
    new_dense,
    transpose_lines,
)
from convexdet._core.linalg.vectors cimport axpy, clear, copy, multiply_entries

# Up to this many block rows, the simplex method is faster on a dense matrix, unless that is mostly zeros.
cdef Py_ssize_t MOST_DENSE_BLOCKS = 200
cdef double SPARSE_ENTRY_COST = 8.0, SPARSE_SETUP_COST = 1e4  # in dense entries


@cython.final
cdef class BlockMatrix(Matrix):
    """Its maker appends columns and block rows, and counts them in ``columns`` and ``rows``."""

    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t j
        clear(self.rows, out)
        gemv_transposed(self.columns, self.coupling_rows, 1.0, self.lines, self.coupling_rows, x, out)
        for j in range(self.columns):
            if self.block[j] >= 0:
                out[self.block[j]] += self.share[j] * x[j]

    cdef void multiply_transposed(self, const double* y, double* out) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.columns):
            out[j] = self.share[j] * y[self.block[j]] if self.block[j] >= 0 else 0.0
        gemv(self.columns, self.coupling_rows, 1.0, self.lines, self.coupling_rows, y, out)

    cdef Matrix written_out(self):
        """The same matrix in a storage that a simplex basis can read."""
        cdef Py_ssize_t k = self.coupling_rows
        cdef Py_ssize_t entries = count_nonzeros(dense_view(self.columns, k, self.lines, self))
        cdef double sparse_cost = SPARSE_ENTRY_COST * (entries + self.columns) + SPARSE_SETUP_COST
        if self.rows - k > MOST_DENSE_BLOCKS or sparse_cost < <double>self.rows * self.columns:
            return as_sparse(self, entries)
        return as_dense(self)


cdef BlockMatrix new_block_matrix(Py_ssize_t coupling_rows, Py_ssize_t most_columns):
    cdef BlockMatrix A = BlockMatrix.__new__(BlockMatrix)
    A.memory = Arena.__new__(Arena)
    A.rows = A.coupling_rows = coupling_rows
    A.lines = A.memory.doubles(most_columns * coupling_rows)
    A.block, A.share = A.memory.ints(most_columns), A.memory.doubles(most_columns)
    return A


cdef Matrix as_dense(BlockMatrix A):
    cdef Py_ssize_t j
    cdef DenseMatrix dense = new_dense(A.rows, A.columns)
    transpose(A.columns, A.coupling_rows, A.lines, A.coupling_rows, dense.entries, A.columns)
    for j in range(A.columns):
        if A.block[j] >= 0:
            dense.entries[A.block[j] * A.columns + j] = A.share[j]
    return dense


cdef Matrix as_sparse(BlockMatrix A, Py_ssize_t entries):
    cdef SparseMatrix sparse = allocate_sparse(A.rows, A.columns, entries + A.columns + 1)
    cdef Lines columns = sparse.by_column
    cdef Py_ssize_t i, j, end = 0, k = A.coupling_rows
    for j in range(A.columns):
        for i in range(k):
            columns.index[end], columns.value[end] = i, A.lines[j * k + i]
            end += A.lines[j * k + i] != 0.0
        columns.index[end], columns.value[end] = A.block[j], A.share[j]
        columns.start[j + 1] = end = end + (A.block[j] >= 0)
    sparse.nonzeros = end
    transpose_lines(&columns, &sparse.by_row)
    return sparse


@cython.final
cdef class BlockSystem(NewtonSystem):
    def __init__(self, BlockMatrix A):
        cdef Arena memory = Arena.__new__(Arena)
        cdef Py_ssize_t k = A.coupling_rows, blocks = A.rows - k
        self.memory, self.A = memory, A
        self.pivot, self.weight = memory.doubles(blocks), memory.doubles(A.columns + blocks)
        self.centered = memory.doubles((A.columns + blocks) * k)
        self.schur, self.floor = memory.doubles(k * k), memory.doubles(k)
        self.column_work, self.row_work = memory.doubles(A.columns), memory.doubles(A.rows)
        self.solves_per_factor = k / 40.0  # matrix products run some ten times faster than vector products

    cdef int factor(self, const double* diagonal) except -1 nogil:
        cdef Py_ssize_t j, n = self.A.columns, k = self.A.coupling_rows, blocks = self.A.rows - k
        for j in range(n):
            self.weight[j] = 1.0 / diagonal[j]
        copy(blocks, diagonal + n + k, self.weight + n)
        self.center_blocks(diagonal + n + k)
        clear(k * k, self.schur)
        gemm(
            True, False, k, k, n + blocks, 1.0, self.centered, k, self.weight, self.centered, k,
            self.schur, k, True,
        )
        for j in range(k):
            self.schur[j * k + j] += diagonal[n + j]
        return factor_semidefinite(k, self.schur, self.floor)

    cdef void center_blocks(self, const double* block_diagonal) noexcept nogil:
        cdef Py_ssize_t j, b, n = self.A.columns, k = self.A.coupling_rows, blocks = self.A.rows - k
        cdef const double* share = self.A.share
        cdef double* means = self.centered + n * k
        copy(blocks, block_diagonal, self.pivot)
        copy(n * k, self.A.lines, self.centered)
        clear(blocks * k, means)
        for j in range(n):
            if (b := self.A.block[j] - k) >= 0:
                self.pivot[b] += self.weight[j] * share[j] * share[j]
        for j in range(n):
            if (b := self.A.block[j] - k) >= 0:
                axpy(k, self.weight[j] * share[j] / self.pivot[b], self.A.lines + j * k, means + b * k)
        for j in range(n):
            if (b := self.A.block[j] - k) >= 0:
                axpy(k, -share[j], means + b * k, self.centered + j * k)

    cdef void solve(self, double* vector) noexcept nogil:
        cdef Py_ssize_t j, n = self.A.columns, k = self.A.coupling_rows, blocks = self.A.rows - k
        cdef const double* means = self.centered + n * k
        cdef double* w = vector + n
        multiply_entries(n, self.weight, vector, self.column_work)
        self.A.multiply(self.column_work, self.row_work)
        for j in range(self.A.rows):
            w[j] = self.row_work[j] - w[j]
        gemv_transposed(blocks, k, -1.0, means, k, w + k, w)
        cholesky_solve(k, self.schur, k, w)
        for j in range(blocks):
            w[k + j] /= self.pivot[j]
        gemv(blocks, k, -1.0, means, k, w, w + k)
        self.A.multiply_transposed(w, self.column_work)
        for j in range(n):
            vector[j] = self.weight[j] * (vector[j] - self.column_work[j])
