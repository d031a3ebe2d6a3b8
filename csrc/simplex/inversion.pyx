"""Gauss-Jordan inversion in place, by halves, so that most of its work is in large matrix products."""

from libc.math cimport fabs

from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.vectors cimport axpy, clear, copy, max_abs, scale

cdef enum:
    FEW_LINES = 14  # are quicker to eliminate one by one


cdef Py_ssize_t invert(Labelled W, double least_pivot, double* scratch) noexcept nogil:
    """Returns the rank. Lines and positions are reordered so that the leading block holds the inverse.

    A line that offers no pivot above ``least_pivot`` is dependent. ``scratch`` holds lines^2 / 4 numbers.
    """
    return eliminate_block(&W, 0, W.lines, least_pivot, scratch)


cdef Py_ssize_t eliminate_block(
    Labelled* W, Py_ssize_t top, Py_ssize_t bottom, double least_pivot, double* scratch
) noexcept nogil:
    """Eliminate the lines top:bottom among themselves. Returns where the dependent ones, put last, begin."""
    if bottom - top <= FEW_LINES:
        return eliminate_lines(W, top, bottom, least_pivot)
    cdef Py_ssize_t k, half = (top + bottom) // 2
    cdef Py_ssize_t middle = eliminate_block(W, top, half, least_pivot, scratch)
    for k in range(half - 1, middle - 1, -1):
        bottom -= 1
        discard(W, k, bottom)
    carry_steps(W, top, middle, middle, bottom, scratch)
    bottom = eliminate_block(W, middle, bottom, least_pivot, scratch)
    carry_steps(W, middle, bottom, top, middle, scratch)
    return bottom


cdef Py_ssize_t eliminate_lines(
    Labelled* W, Py_ssize_t top, Py_ssize_t bottom, double least_pivot
) noexcept nogil:
    """Each step leaves a column of the inverse where the pivot's column was."""
    cdef Py_ssize_t i, step = top
    cdef double* pivot_line
    cdef double factor
    while step < bottom:
        if not find_pivot(W, step, least_pivot):
            bottom -= 1
            discard(W, step, bottom)
            continue
        pivot_line = W.entries + step * W.width
        factor, pivot_line[step] = 1.0 / pivot_line[step], 1.0
        scale(W.width, factor, pivot_line)
        for i in range(top, bottom):
            factor = W.entries[i * W.width + step]
            if i != step and factor != 0.0:
                W.entries[i * W.width + step] = 0.0
                axpy(W.width, -factor, pivot_line, W.entries + i * W.width)
        step += 1
    return bottom


cdef bint find_pivot(Labelled* W, Py_ssize_t step, double least_pivot) noexcept nogil:
    """Bring the largest entry of a line to the diagonal."""
    cdef double* line = W.entries + step * W.width
    cdef double largest = max_abs(W.width - step, line + step)
    cdef Py_ssize_t i, best = step
    if not largest > least_pivot:
        return False
    while fabs(line[best]) < largest:
        best += 1
    for i in range(W.lines):
        line = W.entries + i * W.width
        line[step], line[best] = line[best], line[step]
    swap(W.position_label, step, best)
    return True


cdef void carry_steps(
    Labelled* W, Py_ssize_t first, Py_ssize_t last, Py_ssize_t top, Py_ssize_t bottom, double* multipliers
) noexcept nogil:
    """Apply the elimination steps first:last to the lines top:bottom."""
    cdef Py_ssize_t i, steps = last - first, width = W.width
    for i in range(top, bottom):
        copy(steps, W.entries + i * width + first, multipliers + (i - top) * steps)
        clear(steps, W.entries + i * width + first)
    gemm(
        False, False, bottom - top, width, steps, -1.0, multipliers, steps, NULL, W.entries + first * width,
        width, W.entries + top * width, width, False,
    )


cdef inline void discard(Labelled* W, Py_ssize_t line, Py_ssize_t last) noexcept nogil:
    copy(W.width, W.entries + last * W.width, W.entries + line * W.width)
    swap(W.line_label, line, last)


cdef inline void swap(int* items, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    items[a], items[b] = items[b], items[a]
