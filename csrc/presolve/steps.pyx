"""The six changes from which every reduction is made. postsolve.pyx undoes each of them."""

from libc.math cimport fabs, isfinite

from convexdet._core.model.program cimport AT_LOWER, AT_UPPER
from convexdet._core.presolve.work cimport (
    DROP,
    EQUALIZE,
    FIX,
    MERGE,
    ROUNDING,
    SUBSTITUTE,
    TIGHTEN,
    Entry,
    Kind,
    Variable,
    cleaned,
    twin_of,
    weighted,
)

# An entry that shrinks by this factor in one substitution holds only the rounding of earlier ones.
cdef double CANCELLED = 1e-13


cdef Step* record(Work work, Kind kind, int gone, Py_ssize_t terms) except NULL nogil:
    cdef Step* step = <Step*>work.history.allocate(1, sizeof(Step) + terms * sizeof(Entry))
    step.earlier, step.kind, step.gone, step.terms = work.last_step, kind, gone, <Entry*>(step + 1)
    work.last_step = step
    work.reductions += 1
    return step


cdef inline void shift_limits(Variable* row, double amount, double size) noexcept nogil:
    if size > 0:
        row.size += size
        row.lower, row.upper = cleaned(row.lower - amount, row.size), cleaned(row.upper - amount, row.size)


cdef int fix_column(Work work, int column, int side) except -1 nogil:
    """Put the column on a bound, or at zero: ``value``. Its entries are the ``terms``.

    ``factor`` is its entry in a ray: zero, unless the caller sets it.
    """
    cdef Variable* variable = work.variables + column
    cdef Step* step = record(work, FIX, column, variable.count)
    cdef double value = variable.lower if side == AT_LOWER else variable.upper if side == AT_UPPER else 0.0
    cdef double size = fabs(value) + variable.size
    cdef Entry term
    step.side, step.value, step.cost = side, value, work.cost[column]
    step.count = work.extract(column, step.terms)
    for term in step.terms[:step.count]:
        shift_limits(work.variables + term.variable, term.value * value, fabs(term.value) * size)
    work.constant[column] += step.cost * value
    return 0


cdef Step* drop_row(Work work, int row, int side) except NULL nogil:
    """Remove a row that cannot bind (side BASIC), or whose limit on ``side`` is about to fix its columns."""
    cdef Step* step = record(work, DROP, row, work.variables[row].count)
    step.side, step.count = side, work.extract(row, step.terms)
    return step


cdef int tighten(Work work, int kept, int gone, double factor, double shift, int row) except -1 nogil:
    """Move the limits of gone = factor kept + shift onto ``kept``, which they must overlap.

    ``row`` is the equation that ties two columns so, and ``value`` its entry for ``gone``. It is -1 where
    ``gone`` is itself a row, a multiple of ``kept``. The caller then removes ``gone``.
    """
    cdef Variable* source = work.variables + gone
    cdef Variable* target = work.variables + kept
    cdef Step* step = record(work, TIGHTEN, gone, 0)
    cdef double size = source.size + fabs(shift)
    step.kept, step.row, step.factor = kept, row, factor
    if row >= 0:
        step.value = work.find(row, gone).value
        size += work.variables[row].size / fabs(step.value)
    cdef double lower = cleaned(source.lower - shift, size) / factor
    cdef double upper = cleaned(source.upper - shift, size) / factor
    if factor < 0:
        lower, upper = upper, lower
    step.lower_moved, step.upper_moved = lower > target.lower, upper < target.upper
    if not (step.lower_moved or step.upper_moved):
        step.fixed = target.lower == target.upper
        return 0
    target.size = max(target.size, size / fabs(factor))
    if step.lower_moved:
        target.lower = target.upper if meets(lower, target.upper, target.size) else lower
    if step.upper_moved:
        target.upper = target.lower if meets(target.lower, upper, target.size) else upper
    step.fixed = target.lower == target.upper
    work.touch(kept)
    if kept < work.columns:
        work.touch_rows(kept)
    return 0


cdef inline bint meets(double lower, double upper, double size) noexcept nogil:
    return upper - lower <= ROUNDING * (size + min(fabs(lower), fabs(upper))) and isfinite(upper - lower)


cdef int equalize(Work work, int row, int side) except -1 nogil:
    """Make an equation of a row that some optimum holds on ``side``."""
    cdef Variable* variable = work.variables + row
    record(work, EQUALIZE, row, 0).side = side
    variable.lower = variable.upper = variable.lower if side == AT_LOWER else variable.upper
    work.touch(row)
    return 0


cdef int substitute(Work work, int row, int column) except -1 nogil:
    """Solve the equation ``row`` for a column whose bounds cannot bind, and remove both.

    The pivot is ``factor`` and the right-hand side ``value``. The ``terms`` are the column's other entries,
    then the row's.
    """
    cdef Entry pivot = work.find(row, column)[0]
    cdef int k
    cdef Variable* equation = work.variables + row
    cdef Step* step = record(work, SUBSTITUTE, column, equation.count + work.variables[column].count)
    step.row, step.factor, step.value = row, pivot.value, equation.lower
    step.cost = work.cost[column]
    work.delete(pivot)
    step.count = work.extract(column, step.terms)
    step.row_count = work.extract(row, step.terms + step.count)
    for k in range(step.count):
        subtract_equation(work, step, step.terms[k].variable, step.terms[k].value / step.factor)
    if step.cost != 0:
        subtract_from_costs(work, step)
    return 0


cdef int subtract_equation(Work work, const Step* step, int row, double multiple) except -1 nogil:
    cdef double change, size = fabs(step.value) + work.variables[step.row].size
    cdef Entry term
    cdef Entry* entry
    shift_limits(work.variables + row, multiple * step.value, fabs(multiple) * size)
    for term in step.terms[step.count:step.count + step.row_count]:
        change, entry = -multiple * term.value, work.find(row, term.variable)
        if entry == NULL:
            if change != 0:
                work.insert(row, term.variable, change)
        elif fabs(entry.value + change) <= CANCELLED * fabs(change):
            work.delete(entry[0])
        else:
            entry.value = twin_of(work, entry).value = entry.value + change
    return 0


cdef void subtract_from_costs(Work work, const Step* step) noexcept nogil:
    cdef const Entry* terms = step.terms + step.count
    cdef double multiple = step.cost / step.factor
    cdef double size = (fabs(step.cost) + work.cost_size[step.gone]) / fabs(step.factor)
    cdef int k, j
    work.constant[step.gone] += multiple * step.value
    for k in range(step.row_count):
        j = terms[k].variable
        work.cost_size[j] += size * fabs(terms[k].value)
        work.cost[j] = cleaned(work.cost[j] - multiple * terms[k].value, work.cost_size[j])


cdef int merge(Work work, int kept, int gone, double factor) except -1 nogil:
    """Let ``kept`` stand for kept + factor gone, where the column ``gone`` matters only through that sum.

    The ``terms`` hold the lower and upper limits of ``kept``, then those of ``gone``.
    """
    cdef Variable* target = work.variables + kept
    cdef Variable* source = work.variables + gone
    cdef Step* step = record(work, MERGE, gone, 4)
    step.kept, step.factor = kept, factor
    step.terms[0].value, step.terms[1].value = target.lower, target.upper
    step.terms[2].value, step.terms[3].value = source.lower, source.upper
    target.size += fabs(factor) * source.size
    target.lower = add_limits(target.lower, weighted(factor, source.lower, source.upper), &target.size)
    target.upper = add_limits(target.upper, weighted(factor, source.upper, source.lower), &target.size)
    work.extract(gone, NULL)
    work.touch(kept)
    return 0


cdef inline double add_limits(double a, double b, double* size) noexcept nogil:
    if isfinite(a + b) and (a < 0) != (b < 0):
        size[0] += min(fabs(a), fabs(b))
    return cleaned(a + b, size[0])
