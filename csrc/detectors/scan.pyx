"""Single passes over a model P (outcomes by hypotheses): its check, and the best decision for each outcome."""

from libc.math cimport fabs

from convexdet._core.base.arrays cimport array_data, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, minimum

import numpy as np

cdef object empty = np.empty, zeros = np.zeros, intc = np.dtype(np.intc)

# Single precision, or seven printed digits, leave a column's sum this near to 1.
SUM_SLACK = 1e-6

cdef enum:
    STRIP_ROWS = 8  # a strip of rows is read as one vector, however few the hypotheses
    BATCH_ENTRIES = 1024  # the part of P that is checked, scored and tallied while it is in the first cache
    TASK_ENTRIES = 131072
    MOST_TASKS = 16

cdef struct Scan:
    Py_ssize_t n, m, batch, tasks, workspace
    const double* P
    const double* gain
    bint is_diagonal, ties_to_last
    int* decisions
    double* memory  # for each task: its share of D, its least entry of P, then the scores of one batch


def is_stochastic(P):
    """Whether no entry is negative or NaN, and each column sums to 1."""
    cdef Py_ssize_t n, m, j, strip
    n, m = P.shape
    cdef const double* entries = read_doubles(P, n * m)
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* sums = memory.doubles(STRIP_ROWS * m)
    cdef double* least = memory.doubles(STRIP_ROWS * m)
    cdef Py_ssize_t strips = n // STRIP_ROWS
    with nogil:
        add_strips(strips, STRIP_ROWS * m, entries, sums, least)
        add_strips(n % STRIP_ROWS, m, entries + strips * STRIP_ROWS * m, sums, least)
        for strip in range(1, STRIP_ROWS):
            axpy(m, 1.0, sums + strip * m, sums)
    for j in range(m):
        if not fabs(sums[j] - 1.0) <= SUM_SLACK:
            return False
    return minimum(STRIP_ROWS * m, least) >= 0.0


cdef vectorized add_strips(
    Py_ssize_t strips, Py_ssize_t width, Source entries, Target sums, Target least
) noexcept nogil:
    cdef Py_ssize_t strip, j
    for strip in range(strips):
        for j in range(width):
            sums[j] += entries[strip * width + j]
            least[j] = smaller(least[j], entries[strip * width + j])


def best_decisions(P, gain, bint ties_to_last=False):
    """For each outcome k the i of largest (gain P')[i, k], and the matrix D; None if P is not stochastic.

    ``gain`` is a matrix, or its diagonal. Of tied hypotheses the likeliest wins, which no other choice
    dominates, unless ``ties_to_last``.
    """
    cdef Scan scan
    scan.n, scan.m = P.shape
    cdef Py_ssize_t task, m = scan.m
    cdef Arena memory = Arena.__new__(Arena)
    decisions, D = empty(scan.n, intc), zeros((m, m))
    cdef double* tally = write_doubles(D, m * m)
    scan.P, scan.ties_to_last = read_doubles(P, scan.n * m), ties_to_last
    scan.is_diagonal = gain.ndim == 1
    scan.gain = read_doubles(gain, m if scan.is_diagonal else m * m)
    scan.decisions = <int*>array_data(decisions, "il", sizeof(int), scan.n, True)
    scan.batch = min(scan.n, max(BATCH_ENTRIES // m, 32))
    scan.tasks = max(1, min(scan.n * m // TASK_ENTRIES, scan.n // m, MOST_TASKS))
    scan.workspace = m * m + 1 + (scan.batch + 8) * m + 8
    scan.memory = memory.doubles(scan.tasks * scan.workspace)
    with nogil:
        parallel_for(scan_part, &scan, scan.tasks, 8.0 * scan.n * m)
    for task in range(scan.tasks):
        axpy(m * m, 1.0, scan.memory + task * scan.workspace, tally)
        if scan.memory[task * scan.workspace + m * m] < 0.0:
            return None
    copy(m, tally, scan.memory)
    for task in range(1, m):
        axpy(m, 1.0, tally + task * m, scan.memory)
    for task in range(m):
        if not fabs(scan.memory[task] - 1.0) <= SUM_SLACK:
            return None
    return decisions, D


cdef void scan_part(void* context, Py_ssize_t task) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef Py_ssize_t size, m = scan.m, first = scan.n * task // scan.tasks
    cdef Py_ssize_t end = scan.n * (task + 1) // scan.tasks
    cdef double* D = scan.memory + task * scan.workspace
    cdef double* least = D + m * m
    cdef double* scores = least + 1
    cdef const double* P
    while first < end:
        size, P = min(scan.batch, end - first), scan.P + first * m
        least[0] = smaller(least[0], minimum(size * m, P))
        if not scan.is_diagonal:
            clear(size * m, scores)
            gemm(False, True, size, m, m, 1.0, P, m, NULL, scan.gain, m, scores, m, False)
        if m == 2:  # a constant width lets the compiler unroll the commonest case
            choose(scan, size, 2, P, scores, scan.decisions + first, D)
        else:
            choose(scan, size, m, P, scores, scan.decisions + first, D)
        first += size


cdef inline void choose(
    const Scan* scan, Py_ssize_t size, Py_ssize_t m, Source P, Source scores, int* decisions, Target D
) noexcept nogil:
    cdef Py_ssize_t k, i, best
    cdef double score, top
    cdef bint is_diagonal = scan.is_diagonal
    cdef const double* gain = scan.gain
    for k in range(size):
        best, top = 0, gain[0] * P[k * m] if is_diagonal else scores[k * m]
        for i in range(1, m):
            score = gain[i] * P[k * m + i] if is_diagonal else scores[k * m + i]
            if score == top and (scan.ties_to_last or P[k * m + i] > P[k * m + best]):
                best = i
            best += (i - best) * (score > top)  # without a branch, which shuffled outcomes would defeat
            top = max(top, score)
        decisions[k] = <int>best
        for i in range(m):
            D[best * m + i] += P[k * m + i]
