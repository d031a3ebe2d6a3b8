"""Rules that remove a row, or find that it cannot hold."""

from libc.math cimport INFINITY, fabs, isinf

from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, BASIC
from convexdet._core.presolve.steps cimport drop_row, fix_column, substitute, tighten
from convexdet._core.presolve.work cimport ROUNDING, Activity, Entry, Extreme, Step, Variable, weighted

# A limit missed by more than this share of the terms is a contradiction, not rounding.
cdef double CONTRADICTION = 1e-13
# The least pivot, as a share of its row's largest entry: the usual threshold of sparse elimination.
cdef double PIVOT_THRESHOLD = 0.01


cdef int reduce_row(Work work, int row) except -1 nogil:
    cdef Variable* limits = work.variables + row
    cdef const Activity* activity = work.activity(row)
    # How far the least and the most of the row lie above each limit, relative to the terms.
    cdef double least_over_upper = excess(&activity.least, limits.upper, limits.size)
    cdef double most_over_lower = excess(&activity.most, limits.lower, limits.size)
    cdef bint lower_binds = excess(&activity.least, limits.lower, limits.size) < -ROUNDING
    cdef bint upper_binds = excess(&activity.most, limits.upper, limits.size) > ROUNDING
    if least_over_upper > CONTRADICTION or most_over_lower < -CONTRADICTION:
        return refute_row(work, row, -1.0 if least_over_upper > CONTRADICTION else 1.0)
    if limits.count == 0 or not (lower_binds or upper_binds):
        drop_row(work, row, BASIC)
    elif limits.count == 1:
        absorb_row(work, limits.entries[0].variable, row, limits.entries[0].value)
    elif least_over_upper >= -ROUNDING or most_over_lower <= ROUNDING:
        remove_forcing_row(work, row, AT_UPPER if least_over_upper >= -ROUNDING else AT_LOWER)
    elif limits.lower != limits.upper:
        open_idle_sides(limits, lower_binds, upper_binds)
    elif limits.count == 2:
        remove_doubleton_equation(work, row)
    return 0


cdef inline double excess(const Extreme* extreme, double limit, double limit_size) noexcept nogil:
    """An open limit is never reached, so it decides even against an infinite activity."""
    if isinf(limit):
        return -limit
    cdef double gap = extreme.largest + extreme.rest - limit
    if gap == 0 or isinf(gap):
        return gap
    return gap / (extreme.largest_size + extreme.rest_size + fabs(limit) + limit_size)


cdef int refute_row(Work work, int row, double multiplier) except -1 nogil:
    cdef Entry entry
    work.proof = work.history.doubles(work.size)
    work.proof[row] = multiplier
    for entry in work.variables[row].entries[:work.variables[row].count]:
        work.proof[entry.variable] = -multiplier * entry.value
    return 0


cdef void open_idle_sides(Variable* limits, bint lower_binds, bint upper_binds) noexcept nogil:
    """A range with one side out of reach is an inequality, whose multiplier has a known sign."""
    if not lower_binds:
        limits.lower = -INFINITY
    if not upper_binds:
        limits.upper = INFINITY


cdef int absorb_row(Work work, int kept, int row, double factor) except -1 nogil:
    """The row is ``factor`` times a column or another row, which takes over its limits."""
    work.extract(row, NULL)
    return tighten(work, kept, row, factor, 0.0, -1)


cdef int remove_forcing_row(Work work, int row, int side) except -1 nogil:
    """The row reaches its limit on ``side`` only with every column on a bound."""
    cdef const Step* step = drop_row(work, row, side)
    cdef Entry term
    for term in step.terms[:step.count]:
        fix_column(work, term.variable, AT_LOWER if (term.value > 0) == (side == AT_UPPER) else AT_UPPER)
    return 0


cdef int remove_doubleton_equation(Work work, int row) except -1 nogil:
    """a x + b y = r: y takes over the bounds of x, which is then substituted out."""
    cdef Entry x = work.variables[row].entries[0], y = work.variables[row].entries[1]
    if work.variables[y.variable].count < work.variables[x.variable].count:  # fewer entries move
        x, y = y, x
    if not is_stable_pivot(work, row, x.value):
        x, y = y, x
    tighten(work, y.variable, x.variable, -y.value / x.value, work.variables[row].lower / x.value, row)
    return substitute(work, row, x.variable)


cdef bint is_stable_pivot(Work work, int row, double pivot) noexcept nogil:
    cdef Entry entry
    work.effort += work.variables[row].count
    for entry in work.variables[row].entries[:work.variables[row].count]:
        if PIVOT_THRESHOLD * fabs(entry.value) > fabs(pivot):
            return False
    return True


cdef int reduce_parallel_rows(Work work, int kept, int gone, double factor) except -1 nogil:
    """The row ``gone`` is ``factor`` times the row ``kept``."""
    cdef const Variable* limits = work.variables + gone
    cdef const Variable* other = work.variables + kept
    cdef double size = fabs(factor) * other.size
    cdef double low = weighted(factor, other.lower, other.upper)
    cdef double high = weighted(factor, other.upper, other.lower)
    cdef Extreme least = Extreme(low, 0.0, fabs(low), size), most = Extreme(high, 0.0, fabs(high), size)
    cdef bint too_high = excess(&least, limits.upper, limits.size) > CONTRADICTION
    if not too_high and excess(&most, limits.lower, limits.size) >= -CONTRADICTION:
        return absorb_row(work, kept, gone, factor)
    work.proof = work.history.doubles(work.size)
    work.proof[gone] = -1.0 if too_high else 1.0
    work.proof[kept] = -factor * work.proof[gone]
    return 0
