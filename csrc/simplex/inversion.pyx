"""Gauss-Jordan elimination in place, by halves, so that most of its work is in large matrix products."""

from libc.math cimport fabs

from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport copy, fill, max_abs_product, scale

cdef enum:
    FEW_LINES = 8  # one register tile
    FEW_ENTRIES = 600  # are quicker to eliminate line by line, however many lines they fill


cdef Py_ssize_t invert(Tableau W, Py_ssize_t count, double least_pivot, double* scratch) noexcept nogil:
    """Pivot on the largest entry of each of the first ``count`` lines, and return their rank.

    With P for the pivots' positions and N for the others, [P N; Q R] becomes

        [ inv(P)      inv(P) N       ]
        [ -Q inv(P)   R - Q inv(P) N ].

    A line that offers no pivot above ``least_pivot`` is dependent: it is overwritten, and its label goes
    behind the others'. ``scratch`` holds ``count`` numbers for each line.
    """
    fill(W.width, 1.0, W.is_open)
    cdef Py_ssize_t rank = eliminate_block(&W, 0, count, least_pivot, scratch)
    if count < W.lines:
        carry_steps(&W, 0, rank, count, W.lines, scratch)
    return rank


cdef Py_ssize_t eliminate_block(
    Tableau* W, Py_ssize_t top, Py_ssize_t bottom, double least_pivot, double* scratch
) noexcept nogil:
    """Eliminate the lines top:bottom among themselves. Returns where the dependent ones, put last, begin."""
    if bottom - top <= FEW_LINES or (bottom - top) * W.width <= FEW_ENTRIES:
        return eliminate_lines(W, top, bottom, least_pivot)
    cdef Py_ssize_t k, half = top + ((bottom - top) // 2 + FEW_LINES - 1) // FEW_LINES * FEW_LINES
    cdef Py_ssize_t middle = eliminate_block(W, top, half, least_pivot, scratch)
    for k in range(half - 1, middle - 1, -1):
        bottom -= 1
        discard(W, k, bottom)
    carry_steps(W, top, middle, middle, bottom, scratch)
    bottom = eliminate_block(W, middle, bottom, least_pivot, scratch)
    carry_steps(W, middle, bottom, top, middle, scratch)
    return bottom


cdef Py_ssize_t eliminate_lines(
    Tableau* W, Py_ssize_t top, Py_ssize_t bottom, double least_pivot
) noexcept nogil:
    """Each step leaves a column of the inverse where the pivot's column was."""
    cdef Py_ssize_t j, step = top, width = W.width
    cdef double* line
    cdef double largest, factor
    while step < bottom:
        line, j = W.entries + step * width, 0
        largest = max_abs_product(width, line, W.is_open)
        if not largest > least_pivot:
            bottom -= 1
            discard(W, step, bottom)
            continue
        while fabs(line[j]) * W.is_open[j] < largest:
            j += 1
        W.pivot[step], W.is_open[j] = j, 0.0
        factor, line[j] = 1.0 / line[j], 1.0
        scale(width, factor, line)
        clear_position(step - top, width, j, line, W.entries + top * width)
        clear_position(bottom - step - 1, width, j, line, line + width)
        step += 1
    return bottom


cdef vectorized clear_position(
    Py_ssize_t count, Py_ssize_t width, Py_ssize_t position, Source pivot_line, Target lines
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double factor
    for i in range(count):
        factor = lines[i * width + position]
        for j in range(width):
            lines[i * width + j] -= factor * pivot_line[j]
        lines[i * width + position] = -factor * pivot_line[position]


cdef void carry_steps(
    Tableau* W, Py_ssize_t first, Py_ssize_t last, Py_ssize_t top, Py_ssize_t bottom, double* multipliers
) noexcept nogil:
    """Apply the elimination steps first:last to the lines top:bottom."""
    cdef Py_ssize_t i, k, steps = last - first, width = W.width
    cdef double* entry
    for i in range(top, bottom):
        for k in range(steps):
            entry = W.entries + i * width + W.pivot[first + k]
            multipliers[(i - top) * steps + k], entry[0] = entry[0], 0.0
    gemm(
        False, False, bottom - top, width, steps, -1.0, multipliers, steps, NULL, W.entries + first * width,
        width, W.entries + top * width, width, False,
    )


cdef inline void discard(Tableau* W, Py_ssize_t line, Py_ssize_t last) noexcept nogil:
    copy(W.width, W.entries + last * W.width, W.entries + line * W.width)
    W.label[line], W.label[last] = W.label[last], W.label[line]
