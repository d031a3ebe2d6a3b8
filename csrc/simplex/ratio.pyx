"""The two ratio tests. Both follow Harris: of the variables that block within the tolerance, the one with
the largest pivot is taken."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.base.bits cimport lowest_bit
from convexdet._core.simplex.vector cimport (
    Index,
    append,
    at,
    empty,
    from_bits,
    key_owner,
    make_key,
    to_bits,
)
from convexdet._core.simplex.vertex cimport FAR, Breakpoint, room

# A long dual step is cut short rather than end on a pivot under this share of one that it passed.
cdef double STABLE_SHARE = 1e-3
# The share of a tolerance that a step may use up; the rest is left for rounding.
cdef double HARRIS_SHARE = 0.5
# The search for a ratio that is safely, but not far, past the end of a long step: it aims at drops of this
# many slopes, accepts twice as many, and moves by at most MOST_STRETCH at a time.
cdef double AIMED_DROP = 1.5, MOST_STRETCH = 16.0
cdef double LEAST_GUESS = 1e-6  # leaves room for Harris's choice among ties at zero

cdef enum:
    FEW_BREAKPOINTS = 24  # are quicker to select from than to narrow down
    MOST_GUESSES = 4


cdef Py_ssize_t choose_leaving(Vertex v, double sign, double longest, double least_pivot) noexcept nogil:
    """The basic variable that blocks a step along sign * v.column, or -1 if none does within ``longest``."""
    cdef double limit
    cdef int64_t best
    primal_limit(
        v.column.count, v.column.index, sign, v.column.value, v.value, v.lower, v.upper, least_pivot,
        HARRIS_SHARE * v.primal_tol, v.ratio, &limit,
    )
    if limit >= longest:
        return -1
    largest_within(v.column.count, v.column.index, v.column.value, v.ratio, limit, &best)
    return key_owner(best)


cdef Py_ssize_t choose_entering(Vertex v, double sign, double slope, double least_pivot) noexcept nogil:
    """The variable at which the duals stop along -sign * v.row, or -1 if nothing stops them.

    The dual objective rises at the rate ``slope``. A boxed variable whose reduced cost changes sign can
    flip to its other bound, which lowers the slope; the step goes on while that stays positive. The flips
    are left in ``v.flips``.
    """
    cdef Breakpoint* points = v.breakpoints
    cdef Py_ssize_t j, k, count
    cdef double limit, tol = HARRIS_SHARE * v.dual_tol
    empty(&v.flips)
    dual_limit(
        v.row.count, v.row.index, sign, v.row.value, v.dual, v.value, v.lower, v.upper, least_pivot, tol,
        slope, v.ratio, v.drop, &limit,
    )
    mark_within(v.row.count, v.ratio, smaller(limit, DBL_MAX), v.marks, &count)
    if count > FEW_BREAKPOINTS and slope > 0.0:
        mark_within(v.row.count, v.ratio, narrowed(v, slope, smaller(limit, DBL_MAX)), v.marks, &count)
    list_marked(v)
    cdef Py_ssize_t passed = pass_breakpoints(points, count, slope)
    if passed == count:
        return -1
    cdef Breakpoint stop = stable_stop(points, passed, count, v.row.value, tol)
    for k in range(passed):
        j = points[k].variable
        if j != stop.variable and (points[k].ratio - stop.ratio) * fabs(v.row.value[j]) <= tol:
            append(&v.flips, j, (v.upper[j] if sign * v.row.value[j] > 0.0 else v.lower[j]) - v.value[j])
    v.last_ratio = stop.ratio
    return stop.variable


cdef double narrowed(Vertex v, double slope, double limit) noexcept nogil:
    """A ratio, up to ``limit``, by which the slope is surely spent. The drops grow about linearly with it."""
    cdef double spent, guess = AIMED_DROP * v.last_ratio
    for _ in range(MOST_GUESSES):
        if not LEAST_GUESS <= guess < limit:
            break
        sum_drops(v.row.count, v.ratio, v.drop, guess, 1.0 / slope, &spent)
        if spent > 1.0:
            limit = guess
            if spent < 2.0 * AIMED_DROP:
                break
        guess *= smaller(AIMED_DROP / spent, MOST_STRETCH)
    return limit


cdef inline void list_marked(Vertex v) noexcept nogil:
    cdef Breakpoint* point = v.breakpoints
    cdef Py_ssize_t word, k
    cdef uint64_t bits
    for word in range((v.row.count + 63) // 64):
        bits = v.marks[word]
        while bits:
            k = 64 * word + lowest_bit(bits)
            point[0] = Breakpoint(v.ratio[k], v.drop[k], at(v.row.index, k))
            point, bits = point + 1, bits & (bits - 1)


cdef Py_ssize_t pass_breakpoints(Breakpoint* points, Py_ssize_t count, double slope) noexcept nogil:
    """Bring forward the earliest breakpoints whose drops sum to less than ``slope``; return their number.

    This is a weighted quantile, found by selection in linear expected time.
    """
    cdef Py_ssize_t low = 0, high = count, middle, k
    cdef double drop, a, b, c
    cdef uint64_t seed = 1
    while low < high:
        # Drawn places: the ends of a row that is a smooth function are its worst, round after round.
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
        k = (seed >> 32) * (high - low) >> 33
        a, b, c = points[low + k].ratio, points[(low + high) // 2].ratio, points[high - 1 - k].ratio
        a = larger(smaller(a, b), smaller(larger(a, b), c))
        middle = partition(points, low, high, a, False)
        if middle == low:  # the least ratio: its ties are passed one by one
            middle = partition(points, low, high, a, True)
            for k in range(low, middle):
                slope -= points[k].drop
                if not slope > 0.0:
                    return k
            low = max(middle, low + 1)
            continue
        drop = 0.0
        for k in range(low, middle):
            drop += points[k].drop
        if drop < slope:
            slope, low = slope - drop, middle
        else:
            high = middle
    return low


cdef inline Py_ssize_t partition(
    Breakpoint* points, Py_ssize_t low, Py_ssize_t high, double ratio, bint with_equal
) noexcept nogil:
    """Without a branch on the data; returns where the points before ``ratio`` end."""
    cdef Py_ssize_t k
    cdef Breakpoint point
    for k in range(low, high):
        point = points[k]
        points[k] = points[low]
        points[low] = point
        low += point.ratio <= ratio if with_equal else point.ratio < ratio
    return low


cdef Breakpoint stable_stop(
    const Breakpoint* points, Py_ssize_t passed, Py_ssize_t count, const double* row, double tol
) noexcept nogil:
    """Harris's choice among the points not passed, or the last passed one if that pivot is too small."""
    cdef Py_ssize_t k, best = passed
    cdef double limit = INFINITY, pivot = 0.0, enough = 0.0, latest = -INFINITY
    for k in range(passed, count):
        if points[k].ratio < limit:
            limit = smaller(limit, larger(points[k].ratio + tol / fabs(row[points[k].variable]), 0.0))
    for k in range(passed, count):
        if points[k].ratio <= limit and fabs(row[points[k].variable]) > pivot:
            best, pivot = k, fabs(row[points[k].variable])
    for k in range(passed):
        enough = larger(enough, STABLE_SHARE * fabs(row[points[k].variable]))
    if pivot < enough:
        for k in range(passed):
            if points[k].ratio > latest and fabs(row[points[k].variable]) >= enough:
                best, latest = k, points[k].ratio
    return points[best]


cdef vectorized dual_limit(
    Py_ssize_t count, Index index, double sign, Source row, Source dual, Source value, Source lower,
    Source upper, double least_pivot, double tol, double slope, Target ratio, Target drop, double* limit,
) noexcept nogil:
    """Each entry's breakpoint, and Harris's limit from those that would end the step on their own."""
    cdef Py_ssize_t j, k
    cdef double entry, space, inverse, reach
    cdef int64_t least = to_bits(INFINITY)
    for k in range(count):
        j = at(index, k)
        entry = sign * row[j]
        space, inverse = room(entry, value[j], lower[j], upper[j]), 1.0 / entry
        reach = dual[j] * inverse
        ratio[k] = reach if (fabs(entry) > least_pivot) & (space > 0.0) else INFINITY
        drop[k] = fabs(entry) * space if space < FAR else INFINITY
        reach = larger(ratio[k] + tol * fabs(inverse), 0.0)
        least = min(least, to_bits(reach if drop[k] >= slope else INFINITY))
    limit[0] = from_bits(least)


cdef vectorized mark_within(
    Py_ssize_t size, Source ratio, double limit, uint64_t* marks, Py_ssize_t* out
) noexcept nogil:
    cdef Py_ssize_t word, k, count = 0
    cdef uint64_t bits, within
    for word in range((size + 63) // 64):
        bits = 0
        for k in range(min(size - 64 * word, 64)):
            within = ratio[64 * word + k] <= limit
            bits |= within << k
            count += within
        marks[word] = bits
    out[0] = count


cdef vectorized sum_drops(
    Py_ssize_t size, Source ratio, Source drop, double limit, double inverse_slope, double* out
) noexcept nogil:
    """The drops up to ``limit``, in slopes, rounded down to the integers that a vector loop may reorder."""
    cdef Py_ssize_t k
    cdef int64_t total = 0
    cdef double share
    for k in range(size):
        share = smaller(drop[k] * inverse_slope, 1.75)
        total += (to_bits(2.0 + (share if ratio[k] <= limit else 0.0)) - to_bits(2.0)) >> 24
    out[0] = total / 2.0 ** 27


cdef vectorized primal_limit(
    Py_ssize_t count, Index index, double sign, Source column, Source value, Source lower, Source upper,
    double least_pivot, double tol, Target ratio, double* limit,
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double space, inverse
    cdef int64_t least = to_bits(INFINITY)
    for k in range(count):
        j = at(index, k)
        space, inverse = room(sign * column[j], value[j], lower[j], upper[j]), 1.0 / fabs(column[j])
        ratio[k] = space * inverse if fabs(column[j]) > least_pivot else INFINITY
        least = min(least, to_bits(larger(ratio[k] + tol * inverse, 0.0)))
    limit[0] = from_bits(least)


cdef vectorized largest_within(
    Py_ssize_t count, Index index, Source entry, Source ratio, double limit, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double size
    cdef int64_t best = 0
    for k in range(count):
        j = at(index, k)
        size = fabs(entry[j])
        best = max(best, make_key(size if ratio[k] <= limit else 0.0, j))
    out[0] = best
