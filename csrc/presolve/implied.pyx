"""The bounds that a row, with its other columns' bounds, implies for a column.

They are used and never imposed: a variable with more bounds costs an interior-point method more.
"""

from libc.math cimport fabs, isfinite, isinf

from convexdet._core.model.program cimport BASIC
from convexdet._core.presolve.steps cimport drop_row
from convexdet._core.presolve.work cimport Activity, Entry, Extreme, Variable, cleaned, weighted

# A longer row is measured only once a round, or a row with many singleton columns would take quadratic time.
cdef int SHORT_ROW = 32


# An end of the range of a column or of one of its terms.
cdef struct Bound:
    double value, size  # infinite or NaN where nothing is implied; the size of the terms behind it
    int source  # the row that implies it, or 0, which is no row


cdef struct Tightest:  # of a column's own and implied bounds
    Bound lower, upper
    bint is_found


cdef inline Bound room(double limit, const Extreme* extreme, double own, int row) noexcept nogil:
    """What the limit leaves for a term when the others are at the extreme, in which its share is ``own``."""
    cdef double others = extreme.rest, size = extreme.rest_size
    if own != extreme.largest:
        others, size = others - own + extreme.largest, size + extreme.largest_size
    return Bound(limit - others, size, row)


cdef inline void imply(
    Work work, const Variable* column, Entry entry, Bound* lower, Bound* upper
) noexcept nogil:
    """The bounds that an entry's row puts on the entry times its column, the column's lower one first."""
    cdef int row = entry.variable
    cdef const Activity* activity = work.activity(row)
    cdef double a = entry.value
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
    cdef Bound lower, upper
    cdef Entry entry
    for entry in variable.entries[:variable.count]:
        if lower_implied and upper_implied:
            break
        if work.variables[entry.variable].measured or work.variables[entry.variable].count <= SHORT_ROW:
            imply(work, variable, entry, &lower, &upper)
            lower_implied |= reaches(lower, entry.value * variable.lower, entry.value)
            upper_implied |= reaches(upper, entry.value * variable.upper, -entry.value)
    return lower_implied and upper_implied


cdef int remove_implied_rows(Work work) except -1 nogil:
    """Drop the inequalities that cannot bind within the bounds that other rows, still there, imply."""
    cdef int v
    cdef Tightest* known = <Tightest*>work.memory.allocate(work.columns, sizeof(Tightest))
    for v in range(work.columns, work.size):
        if work.variables[v].count and work.variables[v].lower != work.variables[v].upper:
            if holds(work, v, known, -1.0) and holds(work, v, known, 1.0):
                drop_row(work, v, BASIC)
    return 0


cdef void find_tightest(Work work, const Variable* column, Tightest* tightest) noexcept nogil:
    cdef Bound lower, upper
    cdef Entry entry
    cdef double a
    tightest[0] = Tightest(Bound(column.lower, 0.0, 0), Bound(column.upper, 0.0, 0), True)
    for entry in column.entries[:column.count]:
        imply(work, column, entry, &lower, &upper)
        a = entry.value
        if isfinite(lower.value) and lower.value / a > tightest.lower.value:
            tightest.lower = Bound(lower.value / a, lower.size / fabs(a), lower.source)
        if isfinite(upper.value) and upper.value / a < tightest.upper.value:
            tightest.upper = Bound(upper.value / a, upper.size / fabs(a), upper.source)


cdef bint holds(Work work, int row, Tightest* known, double direction) noexcept nogil:
    """Whether the row stays within its upper limit (direction 1) or its lower one (-1), by a clear margin."""
    cdef double limit = work.variables[row].upper if direction > 0 else -work.variables[row].lower
    cdef double a, total = 0.0, size = 0.0
    cdef const Variable* column
    cdef Entry entry
    cdef Bound bound
    for entry in work.variables[row].entries[:work.variables[row].count]:
        if not isfinite(limit - total):
            break
        a, column = direction * entry.value, work.variables + entry.variable
        if not known[entry.variable].is_found:
            find_tightest(work, column, known + entry.variable)
        bound = known[entry.variable].upper if a > 0 else known[entry.variable].lower
        if bound.source == row or (bound.source and work.variables[bound.source].removed):
            bound = Bound(column.upper if a > 0 else column.lower, 0.0, 0)
        total, size = total + a * bound.value, size + fabs(a) * (fabs(bound.value) + bound.size)
    return isinf(limit) or cleaned(limit - total, size) > 0
