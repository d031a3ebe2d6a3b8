"""One pass over models P that checks them, and adds each outcome's row of P to its decision's row of D."""

from convexdet._core.base.arrays cimport array_data, read_doubles, read_ints, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.detectors.scan cimport columns_sum_to_one
from convexdet._core.linalg.blas cimport gemm, transpose
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, fill, minimum

import numpy as np

from convexdet._core.base.arrays import is_clean

cdef object empty = np.empty, zeros = np.zeros, intc = np.dtype(np.intc)

cdef enum:
    BATCH_ENTRIES = 1024  # the part of P that is checked, scored and tallied while it is in the first cache
    LEAST_BATCH = 32
    LANES = 4
    COPIES = 8  # of a short row of D, taken in turn so that an addition need not wait for the one before
    SHORT_ROW = 16
    TASK_ENTRIES = 32768
    MOST_PARTS = 16

cdef double FLOPS_PER_ENTRY = 20.0
cdef double MOST_OPEN = 0.125  # of the outcomes; with more, a plain product is quicker

cdef struct Part:
    double least  # of P
    double* sums  # D, with ``copies`` of each row, padded to ``width``; row -1 takes the open outcomes
    double* scratch

cdef struct Tally:
    Py_ssize_t n, m, batch, copies, width, parts_per_model
    const double** models
    int* decisions  # -1 for an open outcome, whose column of T is no unit vector
    const double* T
    double* gain  # if given, decide for the largest (gain P')[i, k]
    bint is_diagonal, ties_to_last
    Part* parts


def best_decisions(P, cost, bint ties_to_last=False):
    """The decisions of least total ``cost * D``, their D, and that total; None if P is not stochastic.

    ``cost`` is a matrix, or what any error costs under each hypothesis, or None for 1. Of tied decisions the
    likeliest wins, which no other choice dominates, unless ``ties_to_last``.
    """
    cdef Tally tally
    tally.n, tally.m = P.shape
    cdef Py_ssize_t m = tally.m
    cdef Arena memory = Arena.__new__(Arena)
    decisions, D = empty(tally.n, intc), zeros((m, m))
    cdef double* entries = write_doubles(D, m * m)
    cdef const double* model = read_doubles(P, tally.n * m)
    tally.models, tally.ties_to_last = &model, ties_to_last
    tally.is_diagonal = cost is None or cost.ndim == 1
    cdef const double* price = NULL if cost is None else read_doubles(cost, m if tally.is_diagonal else m * m)
    tally.decisions = <int*>array_data(decisions, "il", sizeof(int), tally.n, True)
    set_gain(&tally, price, memory)
    if not add_up(&tally, 1, entries, memory):
        return None
    return decisions, D, total_cost(m, tally.gain if tally.is_diagonal else price, tally.is_diagonal, entries)


def responses(T, decisions, models):
    """``T @ P`` for each model, in about 1/m of a product's operations.

    Returns None unless most decisions are sure, and each model is clean, stochastic and of the right shape.
    """
    cdef Tally tally
    cdef Arena memory = Arena.__new__(Arena)
    cdef tuple held = tuple(models)
    cdef Py_ssize_t s, count = len(held)
    tally.m, tally.n = T.shape
    tally.T, tally.decisions, tally.gain = read_doubles(T, -1), <int*>read_ints(decisions, tally.n), NULL
    if count_open(tally.n, tally.decisions) > MOST_OPEN * tally.n + tally.m:
        return None
    tally.models = <const double**>memory.allocate(count, sizeof(double*))
    shape = tally.n, tally.m
    for s in range(count):
        if not is_clean(held[s], 2, False) or held[s].shape != shape:
            return None
        tally.models[s] = read_doubles(held[s], -1)
    D = zeros((count, tally.m, tally.m))
    return D if count and add_up(&tally, count, write_doubles(D, -1), memory) else None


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


def sure_decisions(T):
    """The decision for each outcome, or -1 unless the outcome's column of T is a unit vector."""
    cdef Py_ssize_t m, n
    m, n = T.shape
    decisions = zeros(n, intc)
    find_units(m, n, read_doubles(T, m * n), <int*>array_data(decisions, "il", sizeof(int), n, True))
    return decisions


cdef int set_gain(Tally* tally, const double* cost, Arena memory) except -1:
    cdef Py_ssize_t i, j, m = tally.m
    cdef double least
    tally.gain = memory.doubles(m if tally.is_diagonal else m * m)
    if cost == NULL:
        fill(m, 1.0, tally.gain)
    elif tally.is_diagonal:
        copy(m, cost, tally.gain)
    else:
        # What every decision pays under a hypothesis decides nothing, and would swamp the small differences.
        for j in range(m):
            least = cost[j]
            for i in range(m):
                least = min(least, cost[i * m + j])
            for i in range(m):
                tally.gain[i * m + j] = least - cost[i * m + j]
    return 0


cdef bint add_up(Tally* tally, Py_ssize_t count, double* D, Arena memory) except -1:
    """Fill in each model's D, and say whether all were stochastic."""
    cdef Py_ssize_t task, row, row_step, n = tally.n, m = tally.m
    cdef Py_ssize_t parts = max(1, min(n * m // TASK_ENTRIES, n // m, MOST_PARTS // count))
    cdef Part* part
    cdef bint is_stochastic = True
    tally.parts_per_model, tally.copies = parts, COPIES if m <= SHORT_ROW and n > BATCH_ENTRIES else 1
    tally.width = (m + LANES - 1) // LANES * LANES
    row_step = tally.copies * tally.width
    tally.batch = min(n, max(BATCH_ENTRIES // m, LEAST_BATCH))
    tally.parts = <Part*>memory.allocate(count * parts, sizeof(Part))
    for task in range(count * parts):
        tally.parts[task].sums = memory.doubles((m + 1) * row_step) + row_step
        tally.parts[task].scratch = memory.doubles((2 * m + 2) * tally.batch if tally.gain != NULL else 0)
    with nogil:
        parallel_for(tally_part, tally, count * parts, FLOPS_PER_ENTRY * count * n * m)
    for task in range(count * parts):
        part = &tally.parts[task]
        is_stochastic &= part.least >= 0.0
        for row in range(m * tally.copies):
            axpy(m, 1.0, part.sums + row * tally.width, D + (task // parts * m + row // tally.copies) * m)
    for task in range(count):
        is_stochastic &= columns_sum_to_one(m, m, D + task * m * m)
    return is_stochastic


cdef void tally_part(void* context, Py_ssize_t task) noexcept nogil:
    cdef Tally* tally = <Tally*>context
    cdef Part* part = &tally.parts[task]
    cdef Py_ssize_t size, n = tally.n, m = tally.m, parts = tally.parts_per_model
    cdef Py_ssize_t first = n * (task % parts) // parts, end = n * (task % parts + 1) // parts
    cdef const double* P
    cdef double least = 0.0
    while first < end:
        size, P = min(tally.batch, end - first), tally.models[task // parts] + first * m
        least = smaller(least, minimum(size * m, P))
        if tally.gain != NULL:
            choose(tally, size, P, part.scratch, tally.decisions + first)
        add_by_decision(tally, size, P, tally.decisions + first, part.sums)
        if tally.gain == NULL and count_open(size, tally.decisions + first):
            add_open(tally, first, size, P, part.sums)
        first += size
    part.least = least


cdef void choose(
    const Tally* tally, Py_ssize_t size, const double* P, double* scratch, int* decisions
) noexcept nogil:
    """The batch is transposed, so that vector instructions run along the outcomes."""
    cdef Py_ssize_t i, m = tally.m
    cdef double* columns = scratch + 2 * size
    cdef double* scores = columns if tally.is_diagonal else columns + m * size
    transpose(size, m, P, m, columns, size)
    if not tally.is_diagonal:
        clear(m * size, scores)
        gemm(False, False, m, size, m, 1.0, tally.gain, m, NULL, columns, size, scores, size, False)
    for i in range(m):
        challenge(
            size, <int>i, tally.gain[i] if tally.is_diagonal else 1.0, tally.ties_to_last, scores + i * size,
            columns + i * size, scratch, scratch + size, decisions,
        )


cdef vectorized challenge(
    Py_ssize_t size, int decision, double factor, bint wins_ties, Source scores, Source chances, Target top,
    Target top_chance, int* decisions,
) noexcept nogil:
    """Take the outcomes on which this decision beats those before it."""
    cdef Py_ssize_t k
    cdef double score, chance, rival, rival_chance
    cdef int held
    cdef bint wins
    for k in range(size):
        score, chance = factor * scores[k], chances[k]
        rival, rival_chance, held = top[k], top_chance[k], decisions[k]
        wins = (decision == 0) | (score > rival) | (score == rival) & (wins_ties | (chance > rival_chance))
        top[k], top_chance[k] = score if wins else rival, chance if wins else rival_chance
        decisions[k] = decision if wins else held


cdef inline int count_open(Py_ssize_t size, const int* decisions) noexcept nogil:
    cdef int count
    count_negative(size, decisions, &count)
    return count


cdef vectorized count_negative(Py_ssize_t size, const int* decisions, int* count) noexcept nogil:
    cdef Py_ssize_t k
    cdef int found = 0
    for k in range(size):
        found += decisions[k] < 0
    count[0] = found


cdef void add_open(
    const Tally* tally, Py_ssize_t first, Py_ssize_t size, const double* P, double* sums
) noexcept nogil:
    cdef Py_ssize_t i, k, m = tally.m
    for k in range(size):
        for i in range(m if tally.decisions[first + k] < 0 else 0):
            axpy(m, tally.T[i * tally.n + first + k], P + k * m, sums + i * tally.copies * tally.width)


cdef vectorized add_by_decision(
    const Tally* tally, Py_ssize_t size, Source P, const int* decisions, Target sums
) noexcept nogil:
    """Whole vectors run on into the next row of P, and add that to the padding; not so the last row."""
    cdef Py_ssize_t k, j, m = tally.m, width = tally.width, last_copy = tally.copies - 1
    cdef Py_ssize_t row_step = tally.copies * width
    for k in range(size - 1):
        j = 0
        while j < width:
            add_vector(P + k * m + j, sums + decisions[k] * row_step + (k & last_copy) * width + j)
            j += LANES
    axpy(m, 1.0, P + (size - 1) * m, sums + decisions[size - 1] * row_step)


cdef inline void add_vector(Source x, Target total) noexcept nogil:
    cdef int lane
    for lane in range(LANES):
        total[lane] += x[lane]


cdef double total_cost(Py_ssize_t m, const double* cost, bint is_per_error, const double* D) noexcept:
    cdef Py_ssize_t i, j
    cdef double total = 0.0
    for i in range(m):
        for j in range(m):
            total += D[i * m + j] * (cost[j] * (i != j) if is_per_error else cost[i * m + j])
    return total


cdef vectorized flag_decision(Py_ssize_t n, const int* decided, int decision, Target out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = 1.0 if decided[k] == decision else 0.0


cdef vectorized find_units(Py_ssize_t m, Py_ssize_t n, Source T, int* decisions) noexcept nogil:
    """Any entry between 0 and 1 sets all the bits of its column's decision."""
    cdef Py_ssize_t i, k
    for i in range(m):
        for k in range(n):
            decisions[k] |= <int>i if T[i * n + k] == 1.0 else -<int>(T[i * n + k] != 0.0)
