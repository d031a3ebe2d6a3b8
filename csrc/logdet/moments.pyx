"""The sample covariance, in one pass and without a centred copy of the samples."""

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemm, mirror
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, scale

import numpy as np

cdef object empty = np.empty, zeros = np.zeros

cdef Py_ssize_t BLOCK_ROWS = 128  # summing by blocks also keeps the rounding error of long sums small
cdef Py_ssize_t STRIP_ROWS = 8  # a strip of rows is read as one vector, however few the variables
cdef Py_ssize_t MOST_PARTS = 8
cdef Py_ssize_t WIDE = 300  # from this many variables on, each product is itself worth several threads

cdef struct Part:
    double* block
    double* totals  # a strip
    double* products

cdef struct Sums:
    Py_ssize_t count, n, part_count
    const double* X
    double* origin  # a strip of equal rows
    double* offset  # the same
    Part* parts


def mean_and_covariance(samples, mean):
    """The mean (estimated if None), and the mean outer product of the samples' deviations from it.

    A sample that is not finite leaves a variance that is not.
    """
    cdef Sums sums
    sums.count, sums.n = samples.shape
    cdef Py_ssize_t i, k, n = sums.n
    cdef bint estimated = mean is None
    cdef Arena arena = Arena.__new__(Arena)
    center, covariance = empty(n), zeros((n, n))
    cdef double* middle = write_doubles(center, n)
    cdef double* Y = write_doubles(covariance, -1)
    cdef double* drift = arena.doubles(n)
    sums.X = read_doubles(samples, -1)
    copy(n, sums.X if estimated else read_doubles(mean, n), middle)
    plan(&sums, middle, estimated, Y, arena)
    with nogil:
        parallel_for(add_part, &sums, sums.part_count, <double>sums.count * n * (n + 8))
        for k in range(sums.part_count):
            if k:
                axpy(n * n, 1.0, sums.parts[k].products, Y)
            for i in range(STRIP_ROWS):
                axpy(n, 1.0 / sums.count, sums.parts[k].totals + i * n, drift)
        scale(n * n, 1.0 / sums.count, Y)
        for i in range(n if estimated else 0):
            axpy(n - i, -drift[i], drift + i, Y + i * n + i)
            middle[i] += sums.offset[i] + drift[i]
        mirror(0, n, Y, n)
    return center, covariance


cdef int plan(Sums* sums, const double* origin, bint estimated, double* Y, Arena arena) except -1:
    """Deviations are from the origin plus an offset, so that a large common part costs no digits.

    For an estimated mean, the offset is the mean of rows from all over, so that the last correction is small.
    """
    cdef Py_ssize_t i, n = sums.n, rows = min(sums.count, BLOCK_ROWS), parts = 1
    while n < WIDE and parts < MOST_PARTS and sums.count >= 4 * parts * max(n, BLOCK_ROWS):
        parts *= 2
    sums.part_count, sums.parts = parts, <Part*>arena.allocate(parts, sizeof(Part))
    for i in range(parts):
        sums.parts[i].block, sums.parts[i].totals = arena.doubles(rows * n), arena.doubles(STRIP_ROWS * n)
        sums.parts[i].products = arena.doubles(n * n) if i else Y
    sums.origin, sums.offset = arena.doubles(STRIP_ROWS * n), arena.doubles(STRIP_ROWS * n)
    if estimated:
        subtract(rows, n, sums.X, sums.count // rows * n, origin, sums.origin, sums.parts.block, sums.offset)
        scale(n, 1.0 / rows, sums.offset)
    for i in range(STRIP_ROWS):
        copy(n, origin, sums.origin + i * n)
        copy(n, sums.offset, sums.offset + i * n)
    return 0


cdef void add_part(void* context, Py_ssize_t index) noexcept nogil:
    cdef Sums* s = <Sums*>context
    cdef Part part = s.parts[index]
    cdef Py_ssize_t rows, whole, n = s.n, width = STRIP_ROWS * n
    cdef Py_ssize_t first = s.count * index // s.part_count, end = s.count * (index + 1) // s.part_count
    cdef const double* X
    while first < end:
        rows, X = min(BLOCK_ROWS, end - first), s.X + first * n
        whole = rows // STRIP_ROWS * width
        subtract(rows // STRIP_ROWS, width, X, width, s.origin, s.offset, part.block, part.totals)
        subtract(rows % STRIP_ROWS, n, X + whole, n, s.origin, s.offset, part.block + whole, part.totals)
        gemm(True, False, n, n, rows, 1.0, part.block, n, NULL, part.block, n, part.products, n, True)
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
