"""Forward and back substitution with a sparse factor, whose blocks hold their diagonals inverted."""

from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear, copy
from convexdet._core.sparse.layout cimport Block

cdef extern from "sparse/lanes.h" nogil:
    void subtract_rows "cd_subtract_rows"(
        Py_ssize_t first, Py_ssize_t end, const double** row, const double* factor, double* y
    )
    void dot_rows "cd_dot_rows"(
        Py_ssize_t first, Py_ssize_t end, const double** row, const double* x, double* out
    )

cdef enum:
    GROUP = 4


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


cdef vectorized forward_block(const Block* block, Source sign, double* x, Target work) noexcept nogil:
    cdef Py_ssize_t i, j, count, top = 0
    cdef const double* row[GROUP]
    cdef double[GROUP] solved
    copy(block.rows, x + block.first, work)
    clear(block.width - block.rows + GROUP, work + block.rows)
    while top < block.rows:
        count = point_at_rows(block, top, row)
        for i in range(GROUP):
            solved[i] = work[top + i]
            for j in range(i):
                solved[i] -= row[j][top + i] * solved[j]
            solved[i] = solved[i] * row[i][top + i] if i < count else 0.0
        for i in range(count):
            x[block.first + top + i] = sign[block.first + top + i] * solved[i]
        top += count
        subtract_rows(top, block.width, row, solved, work)
    for j in range(block.rows, block.width):
        x[block.columns[j]] += work[j]


cdef vectorized back_block(const Block* block, double* x, Target work) noexcept nogil:
    cdef Py_ssize_t i, j, count, top = (block.rows - 1) // GROUP * GROUP
    cdef const double* row[GROUP]
    cdef double[GROUP] known, solved
    for j in range(block.rows, block.width):
        work[j] = x[block.columns[j]]
    clear(GROUP, work + block.width)
    while top >= 0:
        count = point_at_rows(block, top, row)
        dot_rows(top + count, block.width, row, work, known)
        for i in range(GROUP - 1, -1, -1):
            solved[i] = 0.0
            if i < count:
                solved[i] = x[block.first + top + i] - known[i]
                for j in range(GROUP - 1, i, -1):
                    solved[i] -= row[i][top + j] * solved[j]
                solved[i] *= row[i][top + i]
                x[block.first + top + i] = work[top + i] = solved[i]
        top -= GROUP


cdef inline Py_ssize_t point_at_rows(const Block* block, Py_ssize_t top, const double** row) noexcept nogil:
    """Returns how many rows the group has; its last one stands in for any that are missing."""
    cdef Py_ssize_t i, count = min(block.rows - top, GROUP)
    for i in range(GROUP):
        row[i] = block.values + (top + min(i, count - 1)) * block.width
    return count
