"""The sample covariance, without a centred copy of the samples."""

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.vectors cimport axpy, scale
from convexdet._core.logdet.inverse cimport mirror_upper

import numpy as np

cdef Py_ssize_t BLOCK_ROWS = 256  # summing by blocks also keeps the rounding error of long sums small


def mean_and_covariance(samples, mean):
    """The mean (estimated if None), and the mean outer product of the samples' deviations from it."""
    cdef Py_ssize_t count = samples.shape[0], n = samples.shape[1], first = 0, rows
    cdef const double* X = read_doubles(samples, -1)
    cdef bint estimated = mean is None
    center, covariance = np.array(samples[0] if estimated else mean), np.zeros((n, n))
    cdef double* origin = write_doubles(center, n)
    cdef double* Y = write_doubles(covariance, -1)
    cdef Arena arena = Arena()
    cdef double* block = arena.doubles(min(count, BLOCK_ROWS) * n)
    cdef double* offset = arena.doubles(n)
    with nogil:
        # The mean stays the first sample plus an offset, so that a large common part costs no digits.
        if estimated:
            sum_deviations(count, n, X, origin, offset)
            scale(n, 1.0 / count, offset)
        while first < count:
            rows = min(BLOCK_ROWS, count - first)
            subtract(rows, n, X + first * n, origin, offset, block)
            gemm(True, False, n, n, rows, 1.0, block, n, NULL, block, n, Y, n, True)
            first += rows
        mirror_upper(n, Y)
        axpy(n, 1.0, offset, origin)
    covariance /= count
    return center, covariance


cdef void sum_deviations(
    Py_ssize_t count, Py_ssize_t n, const double* X, const double* origin, double* total
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count):
        for j in range(n):
            total[j] += X[i * n + j] - origin[j]


cdef void subtract(
    Py_ssize_t count, Py_ssize_t n, const double* X, const double* origin, const double* offset, double* out
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count):
        for j in range(n):
            out[i * n + j] = (X[i * n + j] - origin[j]) - offset[j]
