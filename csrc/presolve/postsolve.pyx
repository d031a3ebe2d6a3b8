"""Undoing the steps of steps.pyx, last first.

Each function turns an optimal point of the program after its step into one of the program before: values,
duals that satisfy c = A' y + d with the right signs, and a basis with one member for each row.
"""

from libc.math cimport fabs, isinf

from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, AT_ZERO, BASIC
from convexdet._core.presolve.work cimport DROP, EQUALIZE, FIX, SUBSTITUTE, TIGHTEN, Entry, cleaned


cdef void undo_steps(const Step* step, Point* point) noexcept nogil:
    while step != NULL:
        if step.kind == FIX:
            undo_fix(step, point)
        elif step.kind == DROP:
            undo_drop(step, point)
        elif step.kind == TIGHTEN:
            undo_tighten(step, point)
        elif step.kind == SUBSTITUTE:
            undo_substitute(step, point)
        elif step.kind != EQUALIZE:
            undo_merge(step, point)
        elif point.state[step.gone] != BASIC:
            point.state[step.gone] = step.side
        step = step.earlier


cdef inline double constant(const Point* point, double value) noexcept nogil:
    return 0.0 if point.is_ray and not isinf(value) else value


cdef double remainder(double total, int count, const Entry* terms, const double* vector) noexcept nogil:
    """total - terms . vector, where mere rounding becomes zero: it must not give a dual the wrong sign."""
    cdef double term, size = fabs(total)
    cdef int k
    for k in range(count):
        term = terms[k].value * vector[terms[k].variable]
        total, size = total - term, size + fabs(term)
    return cleaned(total, size)


cdef inline void spread(double multiple, int count, const Entry* terms, double* vector) noexcept nogil:
    cdef int k
    cdef double term
    if multiple != 0:
        for k in range(count):
            term = multiple * terms[k].value
            vector[terms[k].variable] = cleaned(vector[terms[k].variable] + term, fabs(term))


cdef inline int mirrored(int side, double factor) noexcept nogil:
    """The side of ``factor`` times a variable that is on ``side``."""
    return side if factor > 0 else AT_LOWER + AT_UPPER - side


cdef void undo_fix(const Step* step, Point* point) noexcept nogil:
    cdef int j = step.gone
    point.value[j], point.state[j] = step.factor if point.is_ray else step.value, step.side
    point.dual[j] = remainder(constant(point, step.cost), step.count, step.terms, point.dual)
    spread(point.value[j], step.count, step.terms, point.value)


cdef void undo_drop(const Step* step, Point* point) noexcept nogil:
    """A forcing row takes the least multiplier that gives all its columns' reduced costs the right sign."""
    cdef int k, row = step.gone, entering = -1
    cdef double ratio, multiplier = 0.0
    point.value[row] = -remainder(0.0, step.count, step.terms, point.value)
    for k in range(step.count if step.side != BASIC else 0):
        ratio = point.dual[step.terms[k].variable] / step.terms[k].value
        if ratio > multiplier if step.side == AT_LOWER else ratio < multiplier:
            multiplier, entering = ratio, step.terms[k].variable
    point.dual[row], point.state[row] = multiplier, BASIC
    if entering >= 0:
        spread(-multiplier, step.count, step.terms, point.dual)
        point.dual[entering], point.state[entering], point.state[row] = 0.0, BASIC, step.side


cdef void undo_tighten(const Step* step, Point* point) noexcept nogil:
    """If the kept variable rests on a limit that it took over, its dual goes back to that limit's owner."""
    cdef int kept = step.kept, gone = step.gone, side = point.state[kept]
    if step.row < 0:
        point.value[gone], point.dual[gone], point.state[gone] = step.factor * point.value[kept], 0.0, BASIC
    if not point.has_basis or (step.fixed and side != BASIC):
        side = point.state[kept] = AT_LOWER if point.dual[kept] >= 0 else AT_UPPER
    if (side == AT_LOWER and step.lower_moved) or (side == AT_UPPER and step.upper_moved):
        point.dual[gone], point.state[gone] = point.dual[kept] / step.factor, mirrored(side, step.factor)
        point.dual[kept], point.state[kept] = 0.0, BASIC
        if step.row >= 0:
            point.dual[step.row] = cleaned(
                point.dual[step.row] - point.dual[gone] / step.value, fabs(point.dual[step.row])
            )


cdef void undo_substitute(const Step* step, Point* point) noexcept nogil:
    cdef int column = step.gone, row = step.row
    cdef double rhs = constant(point, step.value)
    point.value[column] = remainder(rhs, step.row_count, step.terms + step.count, point.value) / step.factor
    point.value[row] = rhs
    spread(rhs / step.factor, step.count, step.terms, point.value)
    point.dual[row] = remainder(constant(point, step.cost), step.count, step.terms, point.dual) / step.factor
    point.dual[column], point.state[column], point.state[row] = 0.0, BASIC, AT_LOWER


cdef struct Part:
    double lower, upper, value
    int state


cdef inline void rest_on(Part* part, int side) noexcept nogil:
    part.state, part.value = side, part.lower if side == AT_LOWER else part.upper


cdef inline double clipped(const Part* part, double value) noexcept nogil:
    return min(max(value, part.lower), part.upper)


cdef void undo_merge(const Step* step, Point* point) noexcept nogil:
    cdef Part kept, gone
    cdef double total = point.value[step.kept]
    cdef int state = point.state[step.kept]
    kept.lower, kept.upper = constant(point, step.terms[0].value), constant(point, step.terms[1].value)
    gone.lower, gone.upper = constant(point, step.terms[2].value), constant(point, step.terms[3].value)
    if point.has_basis and (state == AT_LOWER or state == AT_UPPER):
        rest_on(&kept, state)
        rest_on(&gone, mirrored(state, step.factor))
    else:
        gone.value, gone.state = clipped(&gone, 0.0), AT_ZERO
        if point.has_basis and not (isinf(gone.lower) and isinf(gone.upper)):
            rest_on(&gone, AT_LOWER if fabs(gone.lower) <= fabs(gone.upper) else AT_UPPER)
        split(total, step.factor, state, &kept, &gone)
    point.value[step.kept], point.state[step.kept] = kept.value, kept.state
    point.value[step.gone], point.state[step.gone] = gone.value, gone.state
    point.dual[step.gone] = step.factor * point.dual[step.kept]


cdef void split(double total, double factor, int state, Part* kept, Part* gone) noexcept nogil:
    """Make kept + factor gone = total, moving ``gone`` only if ``kept`` hits a limit.

    The part that is not on a limit inherits the sum's ``state``.
    """
    kept.value, kept.state = cleaned(total - factor * gone.value, fabs(total)), state
    if state == AT_ZERO and (kept.value == kept.lower or kept.value == kept.upper):
        kept.state = AT_LOWER if kept.value == kept.lower else AT_UPPER
    elif kept.value != clipped(kept, kept.value):
        rest_on(kept, AT_LOWER if kept.value < kept.lower else AT_UPPER)
        gone.value, gone.state = clipped(gone, cleaned(total - kept.value, fabs(total)) / factor), state
        kept.value = cleaned(total - factor * gone.value, fabs(total))
