"""The matrix of a program, dense or sparse, behind its products."""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from libc.limits cimport INT_MAX
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memset

from convexdet._core.base.arrays cimport read_doubles, read_ints
from convexdet._core.base.bits cimport lowest_bit
from convexdet._core.base.parallel cimport Task, parallel_for
from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear, dot_abs

# A large product is split by its outputs, so that no sum depends on the number of threads.
cdef Py_ssize_t BAND_ROWS = 64, STRIP_COLUMNS = 512, MOST_PARTS = 8
cdef double FLOPS_PER_ENTRY = 8.0  # fetching an entry takes as long as this many

cdef struct Product:
    Py_ssize_t rows, columns
    const double* A
    const double* x
    double* out
    Py_ssize_t part  # outputs in each task


cdef class Matrix:
    """The interface. A structured matrix overrides the products that its solver uses."""

    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        pass

    cdef void multiply_transposed(self, const double* y, double* out) noexcept nogil:
        pass

    cdef void multiply_abs(self, const double* x, double* out) noexcept nogil:
        pass

    cdef void multiply_abs_transposed(self, const double* y, double* out) noexcept nogil:
        pass


@cython.final
cdef class DenseMatrix(Matrix):
    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        clear(self.rows, out)
        share_out(multiply_band, Product(self.rows, self.columns, self.entries, x, out, BAND_ROWS), self.rows)

    cdef void multiply_transposed(self, const double* y, double* out) noexcept nogil:
        clear(self.columns, out)
        cdef Product product = Product(self.rows, self.columns, self.entries, y, out, STRIP_COLUMNS)
        share_out(multiply_strip, product, self.columns)

    cdef void multiply_abs(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.rows):
            out[i] = dot_abs(self.columns, self.entries + i * self.columns, x)

    cdef void multiply_abs_transposed(self, const double* y, double* out) noexcept nogil:
        clear(self.columns, out)
        add_row_magnitudes(self.rows, self.columns, self.entries, y, out)


cdef void share_out(Task task, Product product, Py_ssize_t outputs) noexcept nogil:
    cdef Py_ssize_t parts = min((outputs + product.part - 1) // product.part, MOST_PARTS)
    if parts:
        product.part = ((outputs + parts - 1) // parts + 7) // 8 * 8
        parallel_for(task, &product, parts, FLOPS_PER_ENTRY * product.rows * product.columns)


cdef void multiply_band(void* context, Py_ssize_t index) noexcept nogil:
    cdef Product* p = <Product*>context
    cdef Py_ssize_t top = min(index * p.part, p.rows)
    gemv(min(p.part, p.rows - top), p.columns, 1.0, p.A + top * p.columns, p.columns, p.x, p.out + top)


cdef void multiply_strip(void* context, Py_ssize_t index) noexcept nogil:
    cdef Product* p = <Product*>context
    cdef Py_ssize_t left = min(index * p.part, p.columns)
    gemv_transposed(p.rows, min(p.part, p.columns - left), 1.0, p.A + left, p.columns, p.x, p.out + left)


cdef vectorized add_row_magnitudes(Py_ssize_t m, Py_ssize_t n, Source A, Source y, Target out) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(m):
        if y[i] != 0.0:
            for j in range(n):
                out[j] += fabs(y[i] * A[i * n + j])


@cython.final
cdef class SparseMatrix(Matrix):
    """Held by columns and by rows, without stored zeros, so that both products only gather."""

    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        multiply_lines(&self.by_row, x, out, False)

    cdef void multiply_transposed(self, const double* y, double* out) noexcept nogil:
        multiply_lines(&self.by_column, y, out, False)

    cdef void multiply_abs(self, const double* x, double* out) noexcept nogil:
        multiply_lines(&self.by_row, x, out, True)

    cdef void multiply_abs_transposed(self, const double* y, double* out) noexcept nogil:
        multiply_lines(&self.by_column, y, out, True)


cdef inline void multiply_lines(
    const Lines* lines, const double* x, double* out, bint absolute
) noexcept nogil:
    cdef Py_ssize_t line, k
    cdef double total, term
    for line in range(lines.count):
        total = 0.0
        for k in range(lines.start[line], lines.start[line + 1]):
            term = lines.value[k] * x[lines.index[k]]
            total += fabs(term) if absolute else term
        out[line] = total


cdef DenseMatrix dense_view(Py_ssize_t rows, Py_ssize_t columns, const double* entries, object owner):
    """A matrix on ``entries``, which ``owner`` keeps alive."""
    cdef DenseMatrix matrix = DenseMatrix.__new__(DenseMatrix)
    matrix.rows, matrix.columns, matrix.entries, matrix.owner = rows, columns, <double*>entries, owner
    return matrix


cdef DenseMatrix new_dense(Py_ssize_t rows, Py_ssize_t columns):
    """A matrix of zeros, to be filled in."""
    cdef Arena memory = Arena.__new__(Arena)
    return dense_view(rows, columns, memory.doubles(rows * columns), memory)


cdef SparseMatrix allocate_sparse(Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t nonzeros):
    if max(rows + columns, nonzeros) >= INT_MAX:
        raise ValueError(f"a sparse matrix is limited to {INT_MAX - 1} nonzeros, and rows plus columns")
    cdef SparseMatrix matrix = SparseMatrix.__new__(SparseMatrix)
    cdef Arena memory = Arena.__new__(Arena)
    matrix.memory, matrix.rows, matrix.columns, matrix.nonzeros = memory, rows, columns, nonzeros
    matrix.by_column = Lines(
        columns, memory.ints(columns + 1), memory.ints(nonzeros), memory.doubles(nonzeros)
    )
    matrix.by_row = Lines(rows, memory.ints(rows + 1), memory.ints(nonzeros), memory.doubles(nonzeros))
    return matrix


cdef SparseMatrix new_sparse(
    Py_ssize_t rows, Py_ssize_t columns, const int* start, const int* index, const double* value
):
    """A copy of compressed columns that have no duplicates. They may be unsorted and hold zeros."""
    cdef SparseMatrix matrix = allocate_sparse(rows, columns, start[columns])
    cdef Lines source = Lines(columns, <int*>start, <int*>index, <double*>value)
    transpose_lines(&source, &matrix.by_row)
    transpose_lines(&matrix.by_row, &matrix.by_column)
    matrix.nonzeros = matrix.by_row.start[rows]
    return matrix


cdef Py_ssize_t count_nonzeros(DenseMatrix dense) noexcept:
    cdef Py_ssize_t count = 0
    add_nonzeros(dense.rows * dense.columns, dense.entries, &count)
    return count


cdef vectorized add_nonzeros(Py_ssize_t size, Source x, Py_ssize_t* count) noexcept nogil:
    cdef Py_ssize_t i, found = 0
    for i in range(size):
        found += x[i] != 0.0
    count[0] += found


cdef DenseMatrix dense_copy(SparseMatrix sparse):
    cdef DenseMatrix matrix = new_dense(sparse.rows, sparse.columns)
    cdef Py_ssize_t i, k
    for i in range(sparse.rows):
        for k in range(sparse.by_row.start[i], sparse.by_row.start[i + 1]):
            matrix.entries[i * sparse.columns + sparse.by_row.index[k]] = sparse.by_row.value[k]
    return matrix


cdef SparseMatrix sparse_copy(DenseMatrix dense):
    cdef SparseMatrix matrix = allocate_sparse(dense.rows, dense.columns, count_nonzeros(dense))
    list_nonzeros(dense.columns, dense.entries, &matrix.by_row)
    transpose_lines(&matrix.by_row, &matrix.by_column)
    return matrix


cdef vectorized list_nonzeros(Py_ssize_t n, Source A, Lines* rows) noexcept nogil:
    """Vector instructions mark them, 64 at a time, so that a run of zeros costs no branches."""
    cdef Py_ssize_t i, word, k, count = 0
    cdef uint64_t bits
    for i in range(rows.count):
        for word in range((n + 63) // 64):
            bits = 0
            for k in range(min(n - 64 * word, 64)):
                bits |= <uint64_t>(A[i * n + 64 * word + k] != 0.0) << k
            while bits:
                k = 64 * word + lowest_bit(bits)
                rows.index[count], rows.value[count] = k, A[i * n + k]
                count, bits = count + 1, bits & (bits - 1)
        rows.start[i + 1] = count


cdef void transpose_lines(const Lines* source, Lines* target) noexcept nogil:
    """Fill ``target``, whose count and arrays are set, with the nonzeros of ``source`` the other way."""
    cdef Py_ssize_t line, k, place
    memset(target.start, 0, (target.count + 1) * sizeof(int))
    for k in range(source.start[source.count]):
        target.start[source.index[k]] += source.value[k] != 0.0
    for line in range(target.count):
        target.start[line + 1] += target.start[line]
    # Each start now marks its line's end, and walks back to its beginning as the line fills.
    for line in range(source.count - 1, -1, -1):
        for k in range(source.start[line], source.start[line + 1]):
            if source.value[k] != 0.0:
                place = target.start[source.index[k]] - 1
                target.start[source.index[k]] = place
                target.index[place], target.value[place] = line, source.value[k]


cpdef Matrix as_core_matrix(object A):
    """Wrap what ``convexdet._inputs.as_matrix`` returns: a dense array is borrowed, a sparse one copied."""
    cdef Py_ssize_t rows, columns
    rows, columns = A.shape
    if PyObject_CheckBuffer(A):
        return dense_view(rows, columns, read_doubles(A, rows * columns), A)
    A = A.tocsc()
    start, index = A.indptr.astype("intc", copy=False), A.indices.astype("intc", copy=False)
    return new_sparse(
        rows, columns, read_ints(start, columns + 1), read_ints(index, -1), read_doubles(A.data, -1)
    )
