"""Sorting measurements into bins, and deciding outcomes. Bin k holds edges[k - 1] < x <= edges[k]."""

from convexdet._core.base.arrays cimport array_data, read_doubles, read_ints
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.simd cimport Source, vectorized

from numpy import empty, intp, zeros

cdef enum:
    BATCH = 128  # searches that advance together, so that their loads overlap
    TASK = 64 * BATCH

cdef double FLOPS_PER_SEARCH = 100.0

cdef struct Search:
    const double* edges
    const double* x
    Py_ssize_t* bins
    Py_ssize_t edge_count, size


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
    bins = empty(measurements.shape, intp)
    cdef Search search = Search(
        read_doubles(edges, -1), read_doubles(measurements, -1), indices(bins, True), len(edges), bins.size
    )
    with nogil:
        parallel_for(search_part, &search, (search.size + TASK - 1) // TASK, FLOPS_PER_SEARCH * search.size)
    return bins


def count_bins(edges, measurements):
    """How many of a vector's measurements each bin holds."""
    bins, counts = find_bins(edges, measurements), zeros(len(edges) + 1, intp)
    cdef const Py_ssize_t* found = indices(bins, False)
    cdef Py_ssize_t* count = indices(counts, True)
    cdef Py_ssize_t k
    for k in range(len(bins)):
        count[found[k]] += 1
    return counts


def look_up(table, outcomes):
    """The entries of ``table`` at the outcomes, and how many are negative; None for an unknown outcome."""
    cdef const int* entries = read_ints(table, -1)
    cdef const Py_ssize_t* outcome = indices(outcomes, False)
    found = empty(outcomes.shape, intp)
    cdef Py_ssize_t* out = indices(found, True)
    cdef Py_ssize_t k, entry, negative = 0, size = found.size
    cdef size_t known = len(table)
    for k in range(size):
        if <size_t>outcome[k] >= known:
            return None
        out[k] = entry = entries[outcome[k]]
        negative += entry < 0
    return found, negative


def draw_open(T, outcomes, uniforms, decisions):
    """Replace each negative decision by a draw from its outcome's column of T, using the next uniform."""
    cdef Py_ssize_t m, n, i, k, place, count = len(uniforms), size = outcomes.size, found = 0
    m, n = T.shape
    cdef const double* chance = read_doubles(T, m * n)
    cdef const double* uniform = read_doubles(uniforms, count)
    cdef const Py_ssize_t* outcome = indices(outcomes, False)
    cdef Py_ssize_t* decision = indices(decisions, True)
    places = empty(count + 1, intp)
    cdef Py_ssize_t* open_places = indices(places, True)
    cdef double total, draw
    for place in range(size):  # without a branch, which a mix of open and sure outcomes would defeat
        open_places[min(found, count)] = place
        found += decision[place] < 0
    for k in range(min(found, count)):
        place, total = open_places[k], 0.0
        for i in range(m):
            total += chance[i * n + outcome[place]]
        draw, total, decision[place] = uniform[k] * total, 0.0, 0
        for i in range(m - 1):
            total += chance[i * n + outcome[place]]
            decision[place] += draw >= total


cdef inline Py_ssize_t* indices(object array, bint write) except? NULL:
    return <Py_ssize_t*>array_data(array, "ilq", sizeof(Py_ssize_t), -1, write)


cdef void search_part(void* context, Py_ssize_t task) noexcept nogil:
    cdef const Search* search = <Search*>context
    cdef Py_ssize_t size, first = task * TASK, end = min(first + TASK, search.size)
    while first < end:
        size = min(BATCH, end - first)
        bisect(search.edge_count, search.edges, size, search.x + first, search.bins + first)
        first += size


cdef vectorized bisect(
    Py_ssize_t count, Source edges, Py_ssize_t size, Source x, Py_ssize_t* bins
) noexcept nogil:
    """Each answer lies from bins[k] to bins[k] + count, and each round halves that."""
    cdef Py_ssize_t k, half
    for k in range(size):
        bins[k] = 0
    while count > 0:
        half = (count + 1) // 2
        for k in range(size):
            bins[k] += half & -<Py_ssize_t>(edges[bins[k] + half - 1] < x[k])
        count -= half
