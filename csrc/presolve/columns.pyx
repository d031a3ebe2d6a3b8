"""Rules that remove a column."""

from libc.math cimport INFINITY, fabs, isinf

from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, AT_ZERO
from convexdet._core.presolve.implied cimport is_implied_free
from convexdet._core.presolve.rows cimport is_stable_pivot
from convexdet._core.presolve.steps cimport equalize, fix_column, merge, substitute
from convexdet._core.presolve.work cimport FAR, ROUNDING, Entry, Variable

# A substitution may add this many entries more than it removes: a row and a column less are worth as much.
cdef int MOST_FILL = 2
# Past these the fill is too likely to be large to be worth counting.
cdef int LONGEST_SUBSTITUTED = 8
cdef Py_ssize_t MOST_UPDATES = 128


cdef int reduce_column(Work work, int column) except -1 nogil:
    cdef const Variable* variable = work.variables + column
    if variable.lower == variable.upper:
        return fix_column(work, column, AT_LOWER)
    if variable.count == 0:
        return remove_empty_column(work, column)
    if variable.count == 1:
        return remove_singleton_column(work, column)
    if variable.count <= LONGEST_SUBSTITUTED and is_in_equation(work, variable):
        if is_implied_free(work, column):
            return substitute_if_sparse(work, column)
    return 0


cdef int fix_if_bounded(Work work, int column, int side, bint needed) except -1 nogil:
    """Fix the column on ``side`` if it has a bound there; on a far one only if every optimum does."""
    cdef double bound = work.variables[column].lower if side == AT_LOWER else work.variables[column].upper
    if fabs(bound) < (INFINITY if needed else FAR):
        fix_column(work, column, side)
    return 0


cdef int remove_empty_column(Work work, int column) except -1 nogil:
    """It goes to the bound that its cost prefers. If there is none, it is a ray from any value."""
    cdef const Variable* variable = work.variables + column
    cdef double cost = work.cost[column]
    if cost != 0 and not is_open_toward(variable, -cost):
        return fix_column(work, column, AT_LOWER if cost > 0 else AT_UPPER)
    if variable.lower <= -FAR and variable.upper >= FAR:
        fix_column(work, column, AT_ZERO)
    else:
        fix_column(work, column, AT_LOWER if fabs(variable.lower) <= fabs(variable.upper) else AT_UPPER)
    if cost != 0 and not work.has_ray:
        work.has_ray, work.last_step.factor = True, -1.0 if cost > 0 else 1.0
    return 0


cdef int remove_singleton_column(Work work, int column) except -1 nogil:
    """Without a cost it is its row's slack. Otherwise, if it is free, it settles the row's multiplier."""
    cdef int row = work.variables[column].entries[0].variable
    cdef const Variable* limits = work.variables + row
    cdef double a = work.variables[column].entries[0].value, multiplier = work.cost[column] / a
    if multiplier == 0:
        return merge_if_near(work, row, column, -a)
    if isinf(limits.lower if multiplier > 0 else limits.upper) or not is_implied_free(work, column):
        return 0
    if limits.lower != limits.upper:
        equalize(work, row, AT_LOWER if multiplier > 0 else AT_UPPER)
    return substitute(work, row, column)


cdef inline bint has_far_limit(const Variable* variable) noexcept nogil:
    return FAR <= fabs(variable.lower) < INFINITY or FAR <= fabs(variable.upper) < INFINITY


cdef int merge_if_near(Work work, int kept, int gone, double factor) except -1 nogil:
    if not (has_far_limit(work.variables + kept) or has_far_limit(work.variables + gone)):
        merge(work, kept, gone, factor)
    return 0


cdef inline bint is_equation(const Variable* row, Py_ssize_t most_entries) noexcept nogil:
    return row.lower == row.upper and row.count <= most_entries


cdef bint is_in_equation(Work work, const Variable* column) noexcept nogil:
    cdef Entry entry
    for entry in column.entries[:column.count]:
        if is_equation(work.variables + entry.variable, MOST_UPDATES // (column.count - 1)):
            return True
    return False


cdef int substitute_if_sparse(Work work, int column) except -1 nogil:
    """Eliminate an implied free column by its shortest stable equation, if that leaves the matrix sparse."""
    cdef const Variable* variable = work.variables + column
    cdef Py_ssize_t most_entries = MOST_UPDATES // (variable.count - 1)
    cdef int row = -1
    cdef Entry entry
    for entry in variable.entries[:variable.count]:
        if is_equation(work.variables + entry.variable, most_entries):
            if is_stable_pivot(work, entry.variable, entry.value):
                row, most_entries = entry.variable, work.variables[entry.variable].count - 1
    if row >= 0 and fits(work, row, column, min(MOST_FILL, work.vacancies)):
        substitute(work, row, column)
    return 0


cdef bint fits(Work work, int row, int column, Py_ssize_t allowed) noexcept nogil:
    """Whether eliminating by this pivot adds at most ``allowed`` entries more than it removes."""
    cdef const Variable* across = work.variables + row
    cdef const Variable* down = work.variables + column
    cdef Entry below, beside
    allowed += across.count + down.count - 1
    if (across.count - 1) * (down.count - 1) <= allowed:
        return True
    for below in down.entries[:down.count]:
        if below.variable != row and allowed >= 0:
            for beside in across.entries[:across.count]:
                allowed -= work.find(below.variable, beside.variable) == NULL
    return allowed >= 0


cdef int reduce_parallel_columns(Work work, int kept, int gone, double factor) except -1 nogil:
    """The column ``gone`` is ``factor`` times ``kept``: merge them, or fix one that the other can replace."""
    cdef double premium = work.cost[gone] - factor * work.cost[kept]
    cdef double size = fabs(work.cost[gone]) + work.cost_size[gone] + fabs(factor) * work.cost_size[kept]
    if fabs(premium) <= ROUNDING * size:
        return merge_if_near(work, kept, gone, factor) if sum_has_corner(work, kept, gone, factor) else 0
    if is_open_toward(work.variables + kept, premium if factor > 0 else -premium):
        return fix_if_bounded(work, gone, AT_LOWER if premium > 0 else AT_UPPER, True)
    if is_open_toward(work.variables + gone, -premium):
        return fix_if_bounded(work, kept, AT_UPPER if (premium > 0) == (factor > 0) else AT_LOWER, True)
    return 0


cdef bint sum_has_corner(Work work, int kept, int gone, double factor) noexcept nogil:
    """Whether both columns can be nonbasic wherever their sum is. A free sum rests at zero."""
    cdef const Variable* first = work.variables + kept
    cdef const Variable* second = work.variables + gone
    return (
        not (isinf(first.lower) or is_open_toward(second, -factor))
        or not (isinf(first.upper) or is_open_toward(second, factor))
        or (can_rest_at_zero(first) and can_rest_at_zero(second))
    )


cdef inline bint can_rest_at_zero(const Variable* variable) noexcept nogil:
    return variable.lower == 0 or variable.upper == 0 or (isinf(variable.lower) and isinf(variable.upper))


cdef inline bint is_open_toward(const Variable* variable, double direction) noexcept nogil:
    return isinf(variable.upper if direction > 0 else variable.lower)
