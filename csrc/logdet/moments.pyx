"""The sample covariance, in one pass and without a centred copy of the samples."""

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemm, mirror
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, scale

import numpy as np

cdef Py_ssize_t BLOCK_ROWS = 256  # summing by blocks also keeps the rounding error of long sums small
cdef Py_ssize_t MOST_PARTS = 8
cdef Py_ssize_t WIDE = 300  # from this many variables on, each product is itself worth several threads
cdef Py_ssize_t APART = 16  # keeps the parts' running totals off each other's cache lines

cdef struct Sums:
    Py_ssize_t count, n, parts, block_rows
    const double* X
    const double* origin
    const double* offset
    # One of each for each part
    double* blocks
    double* totals
    double* products


def mean_and_covariance(samples, mean):
    """The mean (estimated if None), and the mean outer product of the samples' deviations from it."""
    cdef Py_ssize_t i, count = samples.shape[0], n = samples.shape[1], rows = min(count, BLOCK_ROWS)
    cdef Py_ssize_t parts = 1 if n >= WIDE else min(MOST_PARTS, count // rows)
    cdef bint estimated = mean is None
    center, covariance = np.array(samples[0] if estimated else mean), np.zeros((n, n))
    cdef double* origin = write_doubles(center, n)
    cdef double* Y = write_doubles(covariance, -1)
    cdef Arena arena = Arena()
    cdef double* offset = arena.doubles(n)
    cdef Sums sums = Sums(
        count, n, parts, rows, read_doubles(samples, -1), origin, offset, arena.doubles(parts * rows * n),
        arena.doubles(parts * (n + APART)), arena.doubles(parts * n * n),
    )
    with nogil:
        # Deviations are from the first sample plus an offset, so that a large common part costs no digits.
        # The offset is the mean of rows from all over, so that the correction below is small.
        if estimated:
            subtract(rows, n, sums.X, count // rows * n, origin, sums.totals, sums.blocks, offset)
            scale(n, 1.0 / rows, offset)
        parallel_for(add_part, &sums, parts, <double>count * n * (n + 8))
        for i in range(parts):
            axpy(n * n, 1.0 / count, sums.products + i * n * n, Y)
        for i in range(1, parts):
            axpy(n, 1.0, sums.totals + i * (n + APART), sums.totals)
        if estimated:
            scale(n, 1.0 / count, sums.totals)
            for i in range(n):
                axpy(n - i, -sums.totals[i], sums.totals + i, Y + i * n + i)
                origin[i] += offset[i] + sums.totals[i]
        mirror(0, n, Y, n)
    return center, covariance


cdef void add_part(void* context, Py_ssize_t part) noexcept nogil:
    cdef Sums* s = <Sums*>context
    cdef Py_ssize_t rows, n = s.n, first = s.count * part // s.parts, end = s.count * (part + 1) // s.parts
    cdef double* block = s.blocks + part * s.block_rows * n
    cdef double* total = s.totals + part * (n + APART)
    while first < end:
        rows = min(s.block_rows, end - first)
        subtract(rows, n, s.X + first * n, n, s.origin, s.offset, block, total)
        gemm(True, False, n, n, rows, 1.0, block, n, NULL, block, n, s.products + part * n * n, n, True)
        first += rows


cdef vectorized subtract(
    Py_ssize_t count, Py_ssize_t n, Source X, Py_ssize_t ld, Source origin, Source offset, Target out,
    Target total,
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count):
        for j in range(n):
            out[i * n + j] = (X[i * ld + j] - origin[j]) - offset[j]
            total[j] += out[i * n + j]
