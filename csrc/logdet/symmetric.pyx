"""Single passes over square matrices, for which NumPy would need several calls and temporaries."""

from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.arrays cimport array_data, read_doubles, write_doubles
from convexdet._core.linalg.blas cimport transpose
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport dot, fill, total

import numpy as np

cdef object empty = np.empty

cdef enum:
    STRIP = 256  # entries that are worked on the stack at a time


def is_symmetric(matrix):
    cdef Py_ssize_t i, j, n = len(matrix)
    cdef const double* A = read_doubles(matrix, n * n)
    cdef bint differs = False
    for i in range(n):
        for j in range(i):
            differs |= A[i * n + j] != A[j * n + i]
    return not differs


def diagonal_range(matrix):
    """The least and the largest entry of the diagonal. A NaN counts as infinite."""
    cdef Py_ssize_t i, n = len(matrix)
    cdef const double* A = read_doubles(matrix, n * n)
    cdef double least = INFINITY, largest = -INFINITY
    for i in range(n):
        least = min(least, A[i * n + i])
        largest = max(largest, A[i * n + i]) if A[i * n + i] == A[i * n + i] else INFINITY
    return least, largest


def unit_diagonal(matrix):
    """C and scale with matrix = diag(scale) C diag(scale), and C's diagonal 1, 0 or -1."""
    cdef Py_ssize_t i, n = len(matrix)
    unit, scale, reciprocal = empty((n, n)), empty(n), empty(n)
    cdef const double* A = read_doubles(matrix, n * n)
    cdef double* C = write_doubles(unit, -1)
    cdef double* root = write_doubles(scale, -1)
    cdef double* factor = write_doubles(reciprocal, -1)
    for i in range(n):
        root[i] = sqrt(fabs(A[i * n + i])) or 1.0
        factor[i] = 1.0 / root[i]
    rescale(n, A, factor, C)
    for i in range(n):
        C[i * n + i] = (A[i * n + i] > 0.0) - (A[i * n + i] < 0.0)
    return unit, scale


def penalty_by_entry(Py_ssize_t n, l1, zeros):
    """From a number or a matrix, and a mask or None: symmetric, infinite at the zeros, 0 on the diagonal."""
    penalty = empty((n, n))
    cdef Py_ssize_t i, j
    cdef double* out = write_doubles(penalty, -1)
    cdef const double* given
    cdef const char* known
    cdef double[2] least = [0.0, INFINITY]  # a look-up, since a branch on a random mask would be mispredicted
    if isinstance(l1, float):
        fill(n * n, l1, out)
    else:
        given = read_doubles(l1, n * n)
        transpose(n, n, given, n, out, n)
        for i in range(n * n):
            out[i] = 0.5 * out[i] + 0.5 * given[i]
    if zeros is not None:
        known = <const char*>array_data(zeros, "?", 1, n * n, False)
        for i in range(n):
            for j in range(n):
                out[i * n + j] += least[(known[i * n + j] | known[j * n + i]) != 0]
    for i in range(n):
        out[i * n + i] = 0.0
    return penalty


def trace_of_product(first, second):
    """tr(AB) for symmetric matrices."""
    cdef Py_ssize_t area = first.size
    return dot(area, read_doubles(first, area), read_doubles(second, area))


def penalty_on(precision, penalty):
    """The sum of penalty_ij |S_ij|, in which a zero of S costs nothing even at an infinite price."""
    cdef Py_ssize_t size, first = 0, area = precision.size
    cdef const double* S = read_doubles(precision, area)
    cdef const double* price = read_doubles(penalty, area)
    cdef double[STRIP] costs
    cdef double cost = 0.0
    while first < area:
        size = min(STRIP, area - first)
        price_entries(size, S + first, price + first, costs)
        cost += total(size, costs)
        first += size
    return cost


cdef vectorized price_entries(Py_ssize_t size, Source S, Source price, Target out) noexcept nogil:
    cdef Py_ssize_t k
    cdef double cost
    for k in range(size):
        cost = price[k] * fabs(S[k])
        out[k] = cost if S[k] != 0.0 else 0.0


cdef void rescale(Py_ssize_t n, const double* A, const double* factor, double* out) noexcept nogil:
    """out = diag(factor) A diag(factor), as symmetric as A. ``out`` may be A."""
    rescale_rows(n, A, factor, out)


cdef vectorized rescale_rows(Py_ssize_t n, const double* A, Source factor, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(n):
            out[i * n + j] = A[i * n + j] * (factor[i] * factor[j])
