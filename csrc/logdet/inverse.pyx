"""Determinants and inverses of positive definite matrices."""

from libc.math cimport NAN, log

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.linalg.blas cimport gemm, mirror
from convexdet._core.linalg.cholesky cimport cholesky, solve_upper_transposed_block
from convexdet._core.linalg.vectors cimport clear, copy

import numpy as np

cdef object empty = np.empty

cdef Py_ssize_t BAND = 96  # triangles are worked in bands of this width, which skips most of their zeros


cdef double factor_log_det(Py_ssize_t n, const double* A, double* U) noexcept nogil:
    """Factor A into U, which may be A. Returns log det A, or NaN unless A is positive definite."""
    cdef Py_ssize_t i
    cdef double total = 0.0
    copy(n * n, A, U)
    if not cholesky(n, U, n):
        return NAN
    for i in range(n):
        total += log(U[i * n + i])
    return 2.0 * total


cdef void invert_factor(Py_ssize_t n, double* U, Py_ssize_t known, double* work) noexcept nogil:
    """Overwrite the factor of A with inv(A), less the inverse of A's leading block of order ``known``."""
    cdef Py_ssize_t i, band, first, size
    clear(n * n, work)
    for i in range(n):
        work[i * n + i] = 1.0
    for band in range((n + BAND - 1) // BAND):  # work = inv(U'), which is lower triangular
        first = band * BAND
        i = first * n + first
        solve_upper_transposed_block(n - first, min(BAND, n - first), U + i, n, work + i, n)
    clear(n * n, U)
    for band in range((n - known + BAND - 1) // BAND):
        first = known + band * BAND
        size = min(first + BAND, n)
        gemm(
            True, False, size, size, size - first, 1.0, work + first * n, n, NULL, work + first * n, n, U, n,
            True,
        )
    mirror(0, n, U, n)


cdef void multiply(Py_ssize_t n, const double* A, const double* B, double* out) noexcept nogil:
    clear(n * n, out)
    gemm(False, False, n, n, n, 1.0, A, n, NULL, B, n, out, n, False)


cdef void gather_submatrix(
    Py_ssize_t size, const int* index, const double* A, Py_ssize_t lda, double* out, Py_ssize_t ld
) noexcept nogil:
    """out = A[index, index]."""
    cdef Py_ssize_t four, a, b, k
    cdef const double* rows[4]
    cdef double* targets[4]
    for four in range((size + 3) // 4):  # four rows share each look at the index
        for k in range(4):
            a = min(4 * four + k, size - 1)
            rows[k], targets[k] = A + index[a] * lda, out + a * ld
        for b in range(size):
            a = index[b]
            for k in range(4):
                targets[k][b] = rows[k][a]


def log_det(A, double shift=0.0):
    """log det(A + shift I), or NaN unless that matrix is positive definite."""
    cdef Py_ssize_t i, n = len(A)
    factor = np.array(A, order="C")
    cdef double* U = write_doubles(factor, n * n)
    with nogil:
        for i in range(n):
            U[i * n + i] += shift
        shift = factor_log_det(n, U, U)
    return shift


def inverse(A):
    """The exactly symmetric inverse of A, or None unless A is positive definite."""
    cdef Py_ssize_t n = len(A)
    result, scratch = empty((n, n)), empty((n, n))
    cdef const double* source = read_doubles(A, n * n)
    cdef double* U = write_doubles(result, n * n)
    cdef double* work = write_doubles(scratch, n * n)
    cdef bint definite
    with nogil:
        copy(n * n, source, U)
        definite = cholesky(n, U, n)
        if definite:
            invert_factor(n, U, 0, work)
    return result if definite else None
