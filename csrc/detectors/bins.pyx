"""Sorting measurements into bins, and deciding outcomes. Bin k holds edges[k - 1] < x <= edges[k]."""

from libc.stdint cimport uint64_t

from convexdet._core.base.arrays cimport array_data, read_doubles, read_ints
from convexdet._core.base.bits cimport lowest_bit
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.simd cimport Source, vectorized

import numpy as np

from convexdet._core.base.arrays import is_clean

cdef object empty = np.empty, zeros = np.zeros, intp = np.dtype(np.intp)

cdef enum:
    BATCH = 128  # searches that advance together, so that their loads overlap
    TASK = 64 * BATCH
    MOST_TASKS = 32

cdef double FLOPS_PER_SEARCH = 100.0, FLOPS_PER_LOOK_UP = 10.0

cdef struct Search:
    Py_ssize_t size, bin_count, tasks
    const double* edges  # or NULL, if the bins are given as ``outcomes``
    const double* x
    const Py_ssize_t* outcomes
    const int* table  # or NULL, if the bins themselves are wanted
    Py_ssize_t* found
    Py_ssize_t[MOST_TASKS] open_counts  # -1 after NaN or an unknown outcome


def first_descent(edges):
    """The place of the first entry that is below the one before it, or 0."""
    cdef Py_ssize_t k, size = len(edges)
    cdef const double* entries = read_doubles(edges, size)
    for k in range(1, size):
        if entries[k] < entries[k - 1]:
            return k
    return 0


def find_bins(edges, measurements):
    """The bin of each measurement, in an array of the same shape."""
    return look_up(None, edges, measurements)[0]


def count_bins(edges, measurements):
    """How many of a vector's measurements each bin holds."""
    bins, counts = find_bins(edges, measurements), zeros(len(edges) + 1, intp)
    cdef const Py_ssize_t* found = indices(bins, False)
    cdef Py_ssize_t* count = indices(counts, True)
    cdef Py_ssize_t k
    for k in range(len(bins)):
        count[found[k]] += 1
    return counts


def look_up(table, edges, values):
    """The entry of ``table`` for each outcome, or with ``edges`` for each measurement's bin.

    A negative entry leaves the decision open, and gives ~outcome. Their number is returned too. Returns None
    for measurements that are not a clean array or hold NaN, and for an unknown outcome.
    """
    cdef Search search
    cdef Py_ssize_t task, open_count = 0
    if edges is None:
        search.edges, search.outcomes = NULL, indices(values, False)
    elif is_clean(values, getattr(values, "ndim", 0), False):
        search.edges, search.x = read_doubles(edges, -1), read_doubles(values, -1)
    else:
        return None
    found = empty(values.shape, intp)
    search.size, search.found = found.size, indices(found, True)
    search.bin_count = len(table) if edges is None else len(edges) + 1
    search.table = NULL if table is None else read_ints(table, search.bin_count)
    search.tasks = min(search.size // TASK + 1, MOST_TASKS)
    cdef double flops = search.size * (FLOPS_PER_LOOK_UP if edges is None else FLOPS_PER_SEARCH)
    with nogil:
        parallel_for(search_part, &search, search.tasks, flops)
    for task in range(search.tasks):
        if search.open_counts[task] < 0:
            return None
        open_count += search.open_counts[task]
    return found, open_count


def draw_open(T, uniforms, decisions):
    """Replace each ~outcome by a draw from that outcome's column of T, using the next uniform."""
    cdef Py_ssize_t m, n, i, k, outcome, count = len(uniforms), size = decisions.size
    m, n = T.shape
    cdef const double* chance = read_doubles(T, m * n)
    cdef const double* uniform = read_doubles(uniforms, count)
    cdef Py_ssize_t* decision = indices(decisions, True)
    places = empty(count, intp)
    cdef Py_ssize_t* place = indices(places, True)
    cdef double total, draw
    list_open(size, decision, place)
    for k in range(count):
        outcome, total = ~decision[place[k]], 0.0
        for i in range(m):
            total += chance[i * n + outcome]
        draw, total, decision[place[k]] = uniform[k] * total, 0.0, 0
        for i in range(m - 1):
            total += chance[i * n + outcome]
            decision[place[k]] += draw >= total


cdef inline Py_ssize_t* indices(object array, bint write) except? NULL:
    return <Py_ssize_t*>array_data(array, "ilq", sizeof(Py_ssize_t), -1, write)


cdef void search_part(void* context, Py_ssize_t task) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef Py_ssize_t first = search.size * task // search.tasks, end = search.size * (task + 1) // search.tasks
    cdef Py_ssize_t size, open_count = 0
    cdef Py_ssize_t[BATCH] bins
    cdef const Py_ssize_t* outcomes = bins
    while first < end and open_count >= 0:
        size = min(BATCH, end - first)
        if search.edges == NULL:
            outcomes = search.outcomes + first
        else:
            bisect(search.bin_count - 1, search.edges, size, search.x + first, bins)
        read_table(size, outcomes, search.bin_count, search.table, search.found + first, &open_count)
        first += size
    search.open_counts[task] = open_count


cdef vectorized read_table(
    Py_ssize_t size, const Py_ssize_t* outcomes, size_t known, const int* table, Py_ssize_t* found,
    Py_ssize_t* open_count,
) noexcept nogil:
    cdef Py_ssize_t k, outcome, entry, negative = 0
    cdef size_t largest = 0
    for k in range(size):
        largest = max(largest, <size_t>outcomes[k])
    if largest >= known:
        open_count[0] = -1
        return
    for k in range(size):
        found[k] = outcomes[k] if table == NULL else table[outcomes[k]]
    for k in range(size):
        entry, outcome = found[k], outcomes[k]
        found[k] = ~outcome if entry < 0 else entry
        negative += entry < 0
    open_count[0] += negative


cdef vectorized list_open(Py_ssize_t size, const Py_ssize_t* decisions, Py_ssize_t* places) noexcept nogil:
    """Vector instructions mark them, 64 at a time, so that a run of sure decisions costs no branches."""
    cdef Py_ssize_t word, k, count = 0
    cdef uint64_t bits
    for word in range((size + 63) // 64):
        bits = 0
        for k in range(min(size - 64 * word, 64)):
            bits |= <uint64_t>(decisions[64 * word + k] < 0) << k
        while bits:
            places[count] = 64 * word + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)


cdef vectorized bisect(
    Py_ssize_t count, Source edges, Py_ssize_t size, Source x, Py_ssize_t* bins
) noexcept nogil:
    """Each answer lies from bins[k] to bins[k] + count, and each round halves that. NaN gives -1."""
    cdef Py_ssize_t k, half
    for k in range(size):
        bins[k] = 0
    while count > 0:
        half = (count + 1) // 2
        for k in range(size):
            bins[k] += half & -<Py_ssize_t>(edges[bins[k] + half - 1] < x[k])
        count -= half
    for k in range(size):
        bins[k] |= -<Py_ssize_t>(x[k] != x[k])
