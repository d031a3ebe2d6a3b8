"""The root of a covariance, and solves with it, for correlated noise and priors."""

from libc.float cimport DBL_EPSILON

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.linalg.cholesky cimport factor_rows, solve_upper_transposed, solve_upper_transposed_block

import numpy as np

cdef double LOST_PIVOT = 16 * DBL_EPSILON  # of its diagonal entry


def cholesky_root(cov):
    """The upper triangular U with cov = U' U."""
    cdef Py_ssize_t lost, n = len(cov)
    root, floor = cov.copy(), LOST_PIVOT * np.abs(np.diag(cov))
    cdef double* entries = write_doubles(root, n * n)
    cdef const double* floors = read_doubles(floor, n)
    with nogil:
        lost = factor_rows(n, n, entries, n, NULL, floors)
    if lost:
        order = np.argmax(np.isinf(np.diag(root))) + 1
        raise ValueError(f"cov must be positive definite, but cov[:{order}, :{order}] is not")
    return np.triu(root)


def whiten(root, values):
    """inv(root') values, for a vector or a matrix."""
    result = np.array(values, dtype=float, order="C")
    cdef Py_ssize_t n = len(root), width = result.size // max(n, 1)
    cdef const double* U = read_doubles(root, n * n)
    cdef double* entries = write_doubles(result, n * width)
    with nogil:
        if width == 1:
            solve_upper_transposed(n, U, n, entries)
        else:
            solve_upper_transposed_block(n, width, U, n, entries, width)
    return result
