"""Single passes over models P (outcomes by hypotheses): their check, each outcome's best decision, and D."""

from libc.math cimport fabs

from convexdet._core.base.arrays cimport array_data, read_doubles, read_ints, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, fill, minimum

import numpy as np

from convexdet._core.base.arrays import is_clean

cdef object empty = np.empty, zeros = np.zeros, intc = np.dtype(np.intc)

# Single precision, or seven printed digits, leave a column's sum this near to 1.
SUM_SLACK = 1e-6

cdef enum:
    STRIP_ROWS = 8  # a strip of rows is read as one vector, however few the hypotheses
    BATCH_ENTRIES = 1024  # the part of P that is checked, scored and tallied while it is in the first cache
    LEAST_BATCH = 32
    TASK_ENTRIES = 131072
    MOST_TASKS = 16
    CACHE_LINE = 8  # entries that keep one task's workspace apart from the next

cdef struct Scan:
    Py_ssize_t n, m, batch, tasks, workspace
    const double* P
    double* gain  # the best decision has the largest (gain P')[i, k]
    bint is_diagonal, ties_to_last
    int* decisions
    double* memory  # for each task: its share of D, its least entry of P, then the scores of one batch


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


def best_decisions(P, cost, bint ties_to_last=False):
    """The decisions of least total ``cost * D``, their D, and that total; None if P is not stochastic.

    ``cost`` is a matrix, or what any error costs under each hypothesis, or None for 1. Of tied decisions the
    likeliest wins, which no other choice dominates, unless ``ties_to_last``.
    """
    cdef Scan scan
    scan.n, scan.m = P.shape
    cdef Py_ssize_t m = scan.m
    cdef Arena memory = Arena.__new__(Arena)
    decisions, D = empty(scan.n, intc), zeros((m, m))
    cdef double* tally = write_doubles(D, m * m)
    scan.P, scan.ties_to_last = read_doubles(P, scan.n * m), ties_to_last
    scan.is_diagonal = cost is None or cost.ndim == 1
    cdef const double* price = NULL if cost is None else read_doubles(cost, m if scan.is_diagonal else m * m)
    scan.decisions = <int*>array_data(decisions, "il", sizeof(int), scan.n, True)
    plan_scan(&scan, price, memory)
    with nogil:
        parallel_for(scan_part, &scan, scan.tasks, 8.0 * scan.n * m)
    if not gather_parts(&scan, tally):
        return None
    return decisions, D, total_cost(m, scan.gain if scan.is_diagonal else price, scan.is_diagonal, tally)


def rule_of(decisions, Py_ssize_t m):
    """The matrix T that takes these decisions."""
    cdef Py_ssize_t i, n = len(decisions)
    cdef const int* decided = read_ints(decisions, n)
    T = empty((m, n))
    cdef double* entries = write_doubles(T, m * n)
    with nogil:
        for i in range(m):
            flag_decision(n, decided, <int>i, entries + i * n)
    return T


cdef bint has_distributions(Py_ssize_t n, Py_ssize_t m, const double* entries) except -1:
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* sums = memory.doubles(STRIP_ROWS * m)
    cdef double* least = memory.doubles(STRIP_ROWS * m)
    cdef Py_ssize_t strips = n // STRIP_ROWS
    with nogil:
        add_strips(strips, STRIP_ROWS * m, entries, sums, least)
        add_strips(n % STRIP_ROWS, m, entries + strips * STRIP_ROWS * m, sums, least)
    return columns_sum_to_one(STRIP_ROWS, m, sums) and minimum(STRIP_ROWS * m, least) >= 0.0


cdef int plan_scan(Scan* scan, const double* cost, Arena memory) except -1:
    cdef Py_ssize_t i, j, m = scan.m
    cdef double least
    scan.batch = min(scan.n, max(BATCH_ENTRIES // m, LEAST_BATCH))
    scan.tasks = max(1, min(scan.n * m // TASK_ENTRIES, scan.n // m, MOST_TASKS))
    scan.workspace = m * m + 1 + scan.batch * m + CACHE_LINE
    scan.memory = memory.doubles(scan.tasks * scan.workspace)
    scan.gain = memory.doubles(m if scan.is_diagonal else m * m)
    if cost == NULL:
        fill(m, 1.0, scan.gain)
    elif scan.is_diagonal:
        copy(m, cost, scan.gain)
    else:
        # What every decision pays under a hypothesis decides nothing, and would swamp the small differences.
        for j in range(m):
            least = cost[j]
            for i in range(m):
                least = min(least, cost[i * m + j])
            for i in range(m):
                scan.gain[i * m + j] = least - cost[i * m + j]
    return 0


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
        choose(scan, size, P, scores, scan.decisions + first, D)
        first += size


cdef inline void choose(
    const Scan* scan, Py_ssize_t size, Source P, Source scores, int* decisions, Target D
) noexcept nogil:
    cdef Py_ssize_t k, i, best, m = scan.m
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


cdef bint gather_parts(const Scan* scan, double* D) except -1:
    """Add up D, and say whether P was stochastic."""
    cdef Py_ssize_t task, m = scan.m
    for task in range(scan.tasks):
        axpy(m * m, 1.0, scan.memory + task * scan.workspace, D)
        if scan.memory[task * scan.workspace + m * m] < 0.0:
            return False
    return columns_sum_to_one(m, m, D)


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


cdef double total_cost(Py_ssize_t m, const double* cost, bint is_per_error, const double* D) noexcept:
    cdef Py_ssize_t i, j
    cdef double total = 0.0
    for i in range(m):
        for j in range(m):
            total += D[i * m + j] * (cost[j] * (i != j) if is_per_error else cost[i * m + j])
    return total


cdef vectorized add_strips(
    Py_ssize_t strips, Py_ssize_t width, Source entries, Target sums, Target least
) noexcept nogil:
    cdef Py_ssize_t strip, j
    for strip in range(strips):
        for j in range(width):
            sums[j] += entries[strip * width + j]
            least[j] = smaller(least[j], entries[strip * width + j])


cdef vectorized flag_decision(Py_ssize_t n, const int* decided, int decision, Target out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = 1.0 if decided[k] == decision else 0.0
