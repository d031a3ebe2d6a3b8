"""Units, powers of two, in which the entries of a matrix are near one."""

from libc.math cimport fabs
from libc.string cimport memset

from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, SparseMatrix, new_dense, new_sparse
from convexdet._core.linalg.simd cimport Source, Target, larger, vectorized
from convexdet._core.linalg.vectors cimport clear, max_abs, max_abs_product, minimum, total
from convexdet._core.lp.outliers cimport restrain_outliers

cdef double SETTLED_BITS = 0.7  # a pass that moves no column's unit by more is the last
cdef int MOST_PASSES = 20
cdef int MOST_RESTRAINTS = 3  # one outlier can hide another


cdef Matrix balanced_matrix(Matrix A, bint geometric, double* unit, double* work):
    """Set the ``unit`` of each column, then each row, and return the entries A[i, j] unit[j] / unit[n + i].

    With ``geometric``, the logarithms of each row's and column's nonzeros first get a mean of zero, which
    undoes any choice of units. Then each row's and each column's largest entry is brought to one.
    ``work`` has room for 4 (m + n) numbers.
    """
    cdef Py_ssize_t n = A.columns, m = A.rows
    clear(n + m, unit)
    if geometric:
        center_logarithms(A, unit, work)
    raise_two(n, unit)
    cdef Matrix scaled = equilibrate(A, unit, work)
    for _ in range(MOST_RESTRAINTS if geometric else 0):
        if not restrain_outliers(scaled, unit, work):
            break
        scaled = equilibrate(A, unit, work)
    return scaled


cdef Matrix equilibrate(Matrix A, double* unit, double* work):
    if isinstance(A, DenseMatrix):
        return equilibrate_dense(<DenseMatrix>A, unit, work)
    return equilibrate_sparse(<SparseMatrix?>A, unit, work)


cdef int center_logarithms(Matrix A, double* exponent, double* work) except -1:
    """Alternate between rows and columns; a matrix without zeros settles in one pass."""
    cdef Py_ssize_t n = A.columns
    cdef double* sums = work
    cdef double* counts = work + n
    cdef bint dense = isinstance(A, DenseMatrix)
    for _ in range(MOST_PASSES):
        clear(2 * n, work)
        if dense:
            add_dense_logarithms(
                A.rows, n, (<DenseMatrix>A).entries, exponent, work + 2 * n, work + 3 * n, sums, counts
            )
        else:
            add_sparse_logarithms(&(<SparseMatrix?>A).by_row, exponent, sums, counts)
        subtract_means(n, counts, sums, exponent)
        if minimum(n, counts) == A.rows or max_abs(n, sums) <= SETTLED_BITS:
            break
    return 0


cdef vectorized subtract_means(Py_ssize_t n, Source counts, Target sums, Target exponent) noexcept nogil:
    """Leaves the means in ``sums``."""
    cdef Py_ssize_t j
    for j in range(n):
        sums[j] /= larger(counts[j], 1.0)
        exponent[j] -= sums[j]


cdef vectorized raise_two(Py_ssize_t n, Target exponent) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        exponent[j] = two_to_the(exponent[j])


cdef vectorized invert_sizes(Py_ssize_t n, Source largest, Target unit) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        unit[j] = two_to_the(-exponent_of(largest[j]) if largest[j] > 0.0 else 0.0)


cdef vectorized add_dense_logarithms(
    Py_ssize_t m, Py_ssize_t n, Source A, Source exponent, Target logs, Target present, Target sums,
    Target counts,
) noexcept nogil:
    """Add to each column's sum the logarithms of its scaled nonzeros, less the means of their rows."""
    cdef Py_ssize_t i, j
    cdef double mean
    for i in range(m):
        for j in range(n):
            present[j] = 1.0 if A[i * n + j] != 0.0 else 0.0
            logs[j] = present[j] * (exponent_of(A[i * n + j]) + exponent[j])
        mean = total(n, logs) / max(total(n, present), 1.0)
        for j in range(n):
            sums[j] += logs[j] - present[j] * mean
            counts[j] += present[j]


cdef void add_sparse_logarithms(
    const Lines* rows, const double* exponent, double* sums, double* counts
) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef double mean
    for i in range(rows.count):
        mean = 0.0
        for k in range(rows.start[i], rows.start[i + 1]):
            mean += exponent_of(rows.value[k]) + exponent[rows.index[k]]
        mean /= max(rows.start[i + 1] - rows.start[i], 1)
        for k in range(rows.start[i], rows.start[i + 1]):
            j = rows.index[k]
            sums[j] += exponent_of(rows.value[k]) + exponent[j] - mean
            counts[j] += 1.0


cdef inline double unit_for(double largest) noexcept nogil:
    return two_to_the(exponent_of(largest)) if largest > 0.0 else 1.0


cdef DenseMatrix equilibrate_dense(DenseMatrix A, double* unit, double* largest):
    cdef Py_ssize_t i, n = A.columns
    cdef DenseMatrix scaled = new_dense(A.rows, n)
    clear(n, largest)
    for i in range(A.rows):
        unit[n + i] = unit_for(max_abs_product(n, A.entries + i * n, unit))
    raise_to_largest(A.rows, n, A.entries, unit + n, largest)
    invert_sizes(n, largest, unit)
    apply_dense(A.rows, n, A.entries, unit, scaled.entries)
    return scaled


cdef vectorized raise_to_largest(
    Py_ssize_t m, Py_ssize_t n, Source A, Source row_unit, Target largest
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(m):
        for j in range(n):
            largest[j] = larger(largest[j], fabs(A[i * n + j]) * (1.0 / row_unit[i]))


cdef vectorized apply_dense(Py_ssize_t m, Py_ssize_t n, Source A, Source unit, Target out) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(m):
        for j in range(n):
            out[i * n + j] = A[i * n + j] * (unit[j] * (1.0 / unit[n + i]))


cdef SparseMatrix equilibrate_sparse(SparseMatrix A, double* unit, double* inverse):
    cdef Py_ssize_t i, j, n = A.columns
    cdef SparseMatrix scaled = new_sparse(A.rows, n, A.by_column.start, A.by_column.index, A.by_column.value)
    for i in range(A.rows):
        unit[n + i] = unit_for(largest_in_line(&A.by_row, i, unit))
        inverse[i] = 1.0 / unit[n + i]
    for j in range(n):
        unit[j] = 1.0 / unit_for(largest_in_line(&A.by_column, j, inverse))
    apply_lines(&scaled.by_column, unit, inverse)
    apply_lines(&scaled.by_row, inverse, unit)
    return scaled


cdef inline double largest_in_line(const Lines* lines, Py_ssize_t line, const double* factor) noexcept nogil:
    cdef Py_ssize_t k
    cdef double largest = 0.0
    for k in range(lines.start[line], lines.start[line + 1]):
        largest = larger(largest, fabs(lines.value[k]) * factor[lines.index[k]])
    return largest


cdef void apply_lines(Lines* lines, const double* own_factor, const double* cross_factor) noexcept nogil:
    cdef Py_ssize_t line, k
    for line in range(lines.count):
        for k in range(lines.start[line], lines.start[line + 1]):
            lines.value[k] *= own_factor[line] * cross_factor[lines.index[k]]


cdef Py_ssize_t label_components(Matrix A, int* label) noexcept:
    """Number the groups of columns, then rows, that nonzeros connect; return how many there are."""
    cdef Py_ssize_t i, j, k, n = A.columns, groups = n, count = 0
    cdef bint dense = isinstance(A, DenseMatrix)
    if dense and has_full_cross(<DenseMatrix>A):
        memset(label, 0, (n + A.rows) * sizeof(int))
        return 1
    for j in range(n + A.rows):
        label[j] = j
    for i in range(A.rows):
        if dense:
            for j in range(n):
                if (<DenseMatrix>A).entries[i * n + j] != 0.0:
                    groups -= join(label, n, j, n + i)
                    if groups == 1:
                        break
        else:
            for k in range((<SparseMatrix>A).by_row.start[i], (<SparseMatrix>A).by_row.start[i + 1]):
                join(label, n, (<SparseMatrix>A).by_row.index[k], n + i)
    for j in range(n + A.rows):  # parents come before their children
        if label[j] == j:
            label[j] = count
            count += 1
        else:
            label[j] = label[label[j]]
    return count


cdef bint has_full_cross(DenseMatrix A) noexcept:
    """Whether the first row and the first column have no zero, and so connect everything."""
    cdef Py_ssize_t k, zeros = 0
    if A.rows == 0 or A.columns == 0:
        return False
    for k in range(A.columns):
        zeros += A.entries[k] == 0.0
    for k in range(A.rows):
        zeros += A.entries[k * A.columns] == 0.0
    return zeros == 0


cdef inline bint join(int* parent, Py_ssize_t columns, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Union-find with the least member as root. Says whether two groups of columns became one."""
    while parent[a] != a:
        parent[a] = parent[parent[a]]
        a = parent[a]
    while parent[b] != b:
        parent[b] = parent[parent[b]]
        b = parent[b]
    parent[max(a, b)] = min(a, b)
    return a != b and max(a, b) < columns
