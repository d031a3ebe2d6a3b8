"""Columns whose reduced cost, and rows whose multiplier, has the same sign at every dual feasible point."""

from libc.math cimport INFINITY, fabs, isinf

from convexdet._core.model.program cimport AT_LOWER, AT_UPPER
from convexdet._core.presolve.columns cimport fix_if_bounded
from convexdet._core.presolve.steps cimport equalize
from convexdet._core.presolve.work cimport FAR, Entry, Variable, cleaned, weighted


cdef int remove_dominated(Work work, Range* ranges) except -1 nogil:
    """The ranges stay true throughout, since no column that sets one is fixed and no other rule runs."""
    cdef int v, n = work.columns
    cdef const Variable* variable
    for v in range(n, work.size):
        variable = work.variables + v
        ranges[v - n] = Range(
            0.0 if isinf(variable.upper) else -INFINITY, 0.0 if isinf(variable.lower) else INFINITY, -1, -1
        )
    for v in range(n):
        if work.variables[v].count == 1:
            narrow_range(work, v, ranges)
    for v in range(n):
        if work.variables[v].count:
            fix_if_dominated(work, v, ranges)
    for v in range(n, work.size):
        if work.variables[v].count:
            equalize_if_binding(work, v, ranges + (v - n))
    return 0


cdef void narrow_range(Work work, int column, Range* ranges) noexcept nogil:
    """A column with no upper bound needs c - a y >= 0, and one with no lower bound c - a y <= 0."""
    cdef const Variable* variable = work.variables + column
    cdef double a = variable.entries[0].value, end = work.cost[column] / a
    cdef Range* known = ranges + (variable.entries[0].variable - work.columns)
    if isinf(variable.upper if a > 0 else variable.lower) and known.lower <= end < known.upper:
        known.upper, known.upper_source = end, column
    if isinf(variable.lower if a > 0 else variable.upper) and known.lower < end <= known.upper:
        known.lower, known.lower_source = end, column


cdef int fix_if_dominated(Work work, int column, const Range* ranges) except -1 nogil:
    cdef double least = work.cost[column], most = least, a, term
    cdef double least_size = fabs(least) + work.cost_size[column], most_size = least_size
    cdef Entry entry
    cdef const Range* known
    for entry in work.variables[column].entries[:work.variables[column].count]:
        a, known = entry.value, ranges + (entry.variable - work.columns)
        term = weighted(a, known.upper, known.lower)
        least, least_size = least - term, least_size + fabs(term)
        term = weighted(a, known.lower, known.upper)
        most, most_size = most - term, most_size + fabs(term)
        if (isinf(least) and isinf(most)) or known.lower_source == column or known.upper_source == column:
            return 0
    least, most = cleaned(least, least_size), cleaned(most, most_size)
    if least >= 0:
        fix_if_bounded(work, column, AT_LOWER, least > 0)
    if most <= 0 and not work.variables[column].removed:
        fix_if_bounded(work, column, AT_UPPER, most < 0)
    return 0


cdef int equalize_if_binding(Work work, int row, const Range* known) except -1 nogil:
    cdef const Variable* limits = work.variables + row
    if limits.lower != limits.upper:
        if known.lower > 0 and fabs(limits.lower) < FAR:
            equalize(work, row, AT_LOWER)
        elif known.upper < 0 and fabs(limits.upper) < FAR:
            equalize(work, row, AT_UPPER)
    return 0
