"""The bounds that a row, with its other columns' bounds, implies for a column.

They are used and never imposed: a variable with more bounds costs an interior-point method more.
"""

from libc.math cimport fabs, isfinite, isinf

from convexdet._core.model.program cimport BASIC
from convexdet._core.presolve.steps cimport drop_row
from convexdet._core.presolve.work cimport COLUMN, ROW, Activity, Extreme, Variable, cleaned, weighted

# A longer row is measured only once a round, or a row with many singleton columns would take quadratic time.
cdef int SHORT_ROW = 32


# An end of the range of a column or of one of its terms.
cdef struct Bound:
    double value, size  # infinite or NaN where nothing is implied; the size of the terms behind it
    int source  # the row that implies it, or 0, which is no row


cdef inline Bound room(double limit, const Extreme* extreme, double own, int row) noexcept nogil:
    """What the limit leaves for a term when the others are at the extreme, in which its share is ``own``."""
    cdef double others = extreme.rest, size = extreme.rest_size
    if own != extreme.largest:
        others, size = others - own + extreme.largest, size + extreme.largest_size
    return Bound(limit - others, size, row)


cdef inline void imply(Work work, int e, Bound* lower, Bound* upper) noexcept nogil:
    """The bounds that an entry's row puts on the entry times its column, the column's lower one first."""
    cdef int row = work.entries[e].variable[ROW]
    cdef const Variable* column = work.variables + work.entries[e].variable[COLUMN]
    cdef const Activity* activity = work.activity(row)
    cdef double a = work.entries[e].value
    if a < 0:
        lower, upper = upper, lower
    lower[0] = room(work.variables[row].lower, &activity.most, weighted(a, column.upper, column.lower), row)
    upper[0] = room(work.variables[row].upper, &activity.least, weighted(a, column.lower, column.upper), row)


cdef inline bint reaches(Bound bound, double target, double direction) noexcept nogil:
    """Whether the bound is at or past ``target`` in the given direction, but for rounding."""
    cdef double gap = cleaned(bound.value - target, bound.size + fabs(target))
    return isfinite(gap) and (gap >= 0 if direction > 0 else gap <= 0)


cdef bint is_implied_free(Work work, int column) noexcept nogil:
    """Whether the column's rows already keep it within its own bounds."""
    cdef const Variable* variable = work.variables + column
    cdef bint lower_implied = isinf(variable.lower) != 0, upper_implied = isinf(variable.upper) != 0
    cdef int e = variable.first
    cdef const Variable* row
    cdef Bound lower, upper
    cdef double a
    while e >= 0 and not (lower_implied and upper_implied):
        a, row = work.entries[e].value, work.variables + work.entries[e].variable[ROW]
        if row.measured or row.count <= SHORT_ROW:
            imply(work, e, &lower, &upper)
            lower_implied |= reaches(lower, a * variable.lower, a)
            upper_implied |= reaches(upper, a * variable.upper, -a)
        e = work.entries[e].next[COLUMN]
    return lower_implied and upper_implied


cdef int remove_implied_rows(Work work) except -1 nogil:
    """Drop the inequalities that cannot bind within the bounds that other rows, still there, imply."""
    cdef int v
    cdef Bound* bounds = NULL
    for v in range(work.columns, work.size):
        if work.variables[v].count and work.variables[v].lower != work.variables[v].upper:
            if bounds == NULL:
                bounds = tightest_bounds(work)
            if holds(work, v, bounds, -1.0) and holds(work, v, bounds, 1.0):
                drop_row(work, v, BASIC)
    return 0


cdef Bound* tightest_bounds(Work work) except NULL nogil:
    """For each column its lower bound, then its upper."""
    cdef Bound* bounds = <Bound*>work.memory.allocate(2 * work.columns, sizeof(Bound))
    cdef Bound lower, upper
    cdef int j, e
    cdef double a
    for j in range(work.columns):
        bounds[2 * j].value, bounds[2 * j + 1].value = work.variables[j].lower, work.variables[j].upper
        e = work.variables[j].first
        while e >= 0:
            imply(work, e, &lower, &upper)
            a = work.entries[e].value
            if isfinite(lower.value) and lower.value / a > bounds[2 * j].value:
                bounds[2 * j] = Bound(lower.value / a, lower.size / fabs(a), lower.source)
            if isfinite(upper.value) and upper.value / a < bounds[2 * j + 1].value:
                bounds[2 * j + 1] = Bound(upper.value / a, upper.size / fabs(a), upper.source)
            e = work.entries[e].next[COLUMN]
    return bounds


cdef bint holds(Work work, int row, const Bound* bounds, double direction) noexcept nogil:
    """Whether the row stays within its upper limit (direction 1) or its lower one (-1), by a clear margin."""
    cdef double limit = work.variables[row].upper if direction > 0 else -work.variables[row].lower
    cdef double a, total = 0.0, size = 0.0
    cdef int j, e = work.variables[row].first
    cdef Bound bound
    while e >= 0 and isfinite(limit - total):
        a, j = direction * work.entries[e].value, work.entries[e].variable[COLUMN]
        bound = bounds[2 * j + (a > 0)]
        if bound.source == row or (bound.source and work.variables[bound.source].removed):
            bound = Bound(work.variables[j].upper if a > 0 else work.variables[j].lower, 0.0, 0)
        total, size = total + a * bound.value, size + fabs(a) * (fabs(bound.value) + bound.size)
        e = work.entries[e].next[ROW]
    return isinf(limit) or cleaned(limit - total, size) > 0
