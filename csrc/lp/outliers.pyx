"""Columns that geometric means have blown up.

The powers of a point near zero are small by nature. Centring them on one makes the column's first entry tower
over its row, and the rest of that row would vanish beside it.
"""

from libc.math cimport fabs, ilogb, ldexp

from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, SparseMatrix
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.simd cimport Source, vectorized
from convexdet._core.linalg.vectors cimport fill, multiply_entries

cdef double DWARFED = 2.0 ** -12  # beside the largest entry of a balanced row, which is one
cdef double TALLEST = 16.0  # times the median, for the entries of a row that was mostly dwarfed


cdef bint restrain_outliers(Matrix scaled, double* unit, double* work) noexcept:
    """Shrink the ``unit`` of each column that dwarfs most of some row. Returns whether there was one."""
    cdef Py_ssize_t i, start, size, n = scaled.columns
    cdef const Lines* rows
    cdef bint found = False
    fill(n, 1.0, work)
    if isinstance(scaled, DenseMatrix):
        for i in range(scaled.rows):
            found |= restrain_row(n, (<DenseMatrix>scaled).entries + i * n, NULL, work, work + n)
    else:
        rows = &(<SparseMatrix>scaled).by_row
        for i in range(scaled.rows):
            start, size = rows.start[i], rows.start[i + 1] - rows.start[i]
            found |= restrain_row(size, rows.value + start, rows.index + start, work, work + n)
        if found:
            follow_pairs(rows, work)
    if found:
        multiply_entries(n, unit, work, unit)
    return found


cdef inline bint restrain_row(
    Py_ssize_t size, const double* row, const int* index, double* factor, double* sizes
) noexcept nogil:
    cdef Py_ssize_t j, k, count = 0, majority = 0
    if size > 2:
        count_dwarfed(size, row, &majority)
    if majority <= 0:
        return False
    for k in range(size):
        sizes[count] = fabs(row[k])
        count += row[k] != 0.0
    cdef double tallest = TALLEST * kth_smallest(count, sizes, count // 2)
    for k in range(size):
        if fabs(row[k]) > tallest:
            j = k if index == NULL else index[k]
            factor[j] = min(factor[j], ldexp(1.0, ilogb(tallest / row[k])))
    return True


cdef void follow_pairs(const Lines* rows, double* factor) noexcept nogil:
    """Two columns that share a row of their own were blown up together, and shrink together."""
    cdef const int* pair
    cdef Py_ssize_t i
    for i in range(rows.count):
        if rows.start[i + 1] - rows.start[i] == 2:
            pair = rows.index + rows.start[i]
            factor[pair[0]] = factor[pair[1]] = min(factor[pair[0]], factor[pair[1]])


cdef vectorized count_dwarfed(Py_ssize_t size, Source row, Py_ssize_t* majority) noexcept nogil:
    """The nonzeros that are dwarfed, less those that are not."""
    cdef Py_ssize_t k, lead = 0
    cdef double dwarfed = DWARFED
    for k in range(size):
        lead += <Py_ssize_t>(row[k] != 0.0) - 2 * <Py_ssize_t>(fabs(row[k]) >= dwarfed)
    majority[0] = lead
