"""Forward and back substitution with a sparse factor."""

from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport solve_upper, solve_upper_transposed
from convexdet._core.linalg.vectors cimport clear
from convexdet._core.sparse.layout cimport Block


cdef void substitute(
    Layout layout, const double* inverse, const double* sign, double* x, double* gathered
) noexcept nogil:
    """Solve in place, in pivot order. ``gathered`` is scratch for the widest block."""
    cdef int b
    forward_thin(layout.thin, layout.start, layout.columns, layout.values, inverse, x)
    for b in range(layout.block_count):
        forward_block(layout.blocks + b, sign, x, gathered)
    for b in range(layout.block_count - 1, -1, -1):
        back_block(layout.blocks + b, x, gathered)
    back_thin(layout.thin, layout.start, layout.columns, layout.values, inverse, x)


cdef inline void forward_thin(
    Py_ssize_t count, const int* start, const int* columns, const double* values, const double* inverse,
    double* x,
) noexcept nogil:
    cdef Py_ssize_t row, k
    cdef double value
    for row in range(count):
        value = x[row] * inverse[row]
        for k in range(start[row] + 1, start[row + 1]):
            x[columns[k]] -= value * values[k]


cdef inline void back_thin(
    Py_ssize_t count, const int* start, const int* columns, const double* values, const double* inverse,
    double* x,
) noexcept nogil:
    cdef Py_ssize_t row, k
    cdef double value
    for row in range(count - 1, -1, -1):
        value = x[row]
        for k in range(start[row] + 1, start[row + 1]):
            value -= values[k] * x[columns[k]]
        x[row] = value * inverse[row]


cdef inline void forward_block(const Block* block, const double* sign, double* x, double* gathered) noexcept nogil:
    cdef Py_ssize_t k, rows = block.rows, beyond = block.width - rows
    cdef double* own = x + block.first
    cdef double value
    if rows == 1:
        value = own[0] / block.values[0]
        for k in range(1, block.width):
            x[block.columns[k]] -= value * block.values[k]
        own[0] = value * sign[block.first]
        return
    solve_upper_transposed(rows, block.values, block.width, own)
    clear(beyond, gathered)
    gemv_transposed(rows, beyond, 1.0, block.values + rows, block.width, own, gathered)
    for k in range(beyond):
        x[block.columns[rows + k]] -= gathered[k]
    for k in range(rows):
        own[k] *= sign[block.first + k]


cdef inline void back_block(const Block* block, double* x, double* gathered) noexcept nogil:
    cdef Py_ssize_t k, rows = block.rows, beyond = block.width - rows
    cdef double* own = x + block.first
    cdef double value
    if rows == 1:
        value = own[0]
        for k in range(1, block.width):
            value -= block.values[k] * x[block.columns[k]]
        own[0] = value / block.values[0]
        return
    for k in range(beyond):
        gathered[k] = x[block.columns[rows + k]]
    gemv(rows, beyond, -1.0, block.values + rows, block.width, gathered, own)
    solve_upper(rows, block.values, block.width, own)
