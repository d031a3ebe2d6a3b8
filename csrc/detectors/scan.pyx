"""Small passes over models P (outcomes by hypotheses) and matrices D: above all, the check of P."""

from libc.math cimport fabs

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport copy, minimum

import numpy as np

from convexdet._core.base.arrays import is_clean

cdef object empty = np.empty

# Single precision, or seven printed digits, leave a column's sum this near to 1.
SUM_SLACK = 1e-6

cdef enum:
    STRIP_ROWS = 8  # a strip of rows is read as one vector, however few the hypotheses


def is_stochastic(P):
    """Whether no entry is negative or NaN, and each column sums to 1."""
    cdef Py_ssize_t n, m
    n, m = P.shape
    return has_distributions(n, m, read_doubles(P, n * m))


def stacked_models(models):
    """Matrices as one array; None unless all are clean, stochastic, and alike with two or more columns."""
    cdef Py_ssize_t n, m, s = 0, count = len(models)
    first = models[0]
    if not is_clean(first, 2, False):
        return None
    n, m = shape = first.shape
    stack = models if is_clean(models, 3, False) else empty((count, n, m))
    cdef double* entries = NULL if stack is models else write_doubles(stack, count * n * m)
    cdef const double* given
    for P in models:
        if m < 2 or s == count or not is_clean(P, 2, False) or P.shape != shape:
            return None
        given = read_doubles(P, n * m)
        if not has_distributions(n, m, given):
            return None
        if entries != NULL:
            copy(n * m, given, entries + s * n * m)
        s += 1
    return stack


def worst_entries(scenario_D):
    """Over the first axis: the largest entries off the diagonal, and the least on it."""
    cdef Py_ssize_t count, m, s, k
    count, m, m = scenario_D.shape
    cdef const double* entries = read_doubles(scenario_D, count * m * m)
    D = empty((m, m))
    cdef double* worst = write_doubles(D, m * m)
    cdef double entry
    copy(m * m, entries, worst)
    for s in range(1, count):
        for k in range(m * m):
            entry = entries[s * m * m + k]
            worst[k] = max(worst[k], entry) if k % (m + 1) else min(worst[k], entry)
    return D


def differences(values):
    """The matrix of values[i] - values[j], and its largest entry."""
    cdef Py_ssize_t i, j, m = len(values)
    cdef const double* value = read_doubles(values, m)
    table = empty((m, m))
    cdef double* entries = write_doubles(table, m * m)
    for i in range(m):
        for j in range(m):
            entries[i * m + j] = value[i] - value[j]
    return table, -minimum(m * m, entries)


cdef bint has_distributions(Py_ssize_t n, Py_ssize_t m, const double* entries) except -1:
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* sums = memory.doubles(STRIP_ROWS * m)
    cdef double* least = memory.doubles(STRIP_ROWS * m)
    cdef Py_ssize_t strips = n // STRIP_ROWS
    with nogil:
        add_strips(strips, STRIP_ROWS * m, entries, sums, least)
        add_strips(n % STRIP_ROWS, m, entries + strips * STRIP_ROWS * m, sums, least)
    return columns_sum_to_one(STRIP_ROWS, m, sums) and minimum(STRIP_ROWS * m, least) >= 0.0


cdef bint columns_sum_to_one(Py_ssize_t rows, Py_ssize_t m, const double* table) except -1:
    cdef Py_ssize_t i, j
    cdef double excess, slack = SUM_SLACK
    for j in range(m):
        excess = -1.0
        for i in range(rows):
            excess += table[i * m + j]
        if not fabs(excess) <= slack:
            return False
    return True


cdef vectorized add_strips(
    Py_ssize_t strips, Py_ssize_t width, Source entries, Target sums, Target least
) noexcept nogil:
    cdef Py_ssize_t strip, j
    for strip in range(strips):
        for j in range(width):
            sums[j] += entries[strip * width + j]
            least[j] = smaller(least[j], entries[strip * width + j])
