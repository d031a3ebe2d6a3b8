"""A proof of infeasibility by bound propagation.

Each row tightens the bounds of its columns, until some row cannot be met within them. Going back over the
tightenings then trades each bound that the contradiction leans on for a multiple of the row that implied it,
which leaves Farkas multipliers.
"""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE
from convexdet._core.linalg.matrix cimport Lines, SparseMatrix
from convexdet._core.linalg.simd cimport larger
from convexdet._core.linalg.vectors cimport copy
from convexdet._core.model.program cimport new_solution

cdef double MARGIN = 1e-9  # of a row's terms: a smaller excess may be the rounding of a chain of bounds
cdef double LEAST_GAIN = 0.05  # of a range, or of the bound of an open one: rows could trade gains for ever
cdef double PASSES = 4.0  # over the matrix, at most: a few thousandths of a solve each
cdef int TIGHTENINGS = 4  # for each column, on average


cdef struct Tightening:
    int row, entry
    double sign  # 1 if the row's upper limit implied it, -1 if the lower

cdef struct Search:
    const Lines* rows
    const Lines* columns
    double* lower
    double* upper
    signed char* is_settled  # no bound in the row has moved since it was read
    Tightening* trail
    Py_ssize_t count, room
    double effort  # the entries that may still be read


cdef Solution refute_by_bounds(Program program):
    """An INFEASIBLE solution, for the caller to check, or None. The matrix is sparse."""
    cdef SparseMatrix A = <SparseMatrix?>program.A
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t n = program.columns, room = TIGHTENINGS * n
    cdef Search search = Search(
        &A.by_row, &A.by_column, memory.doubles(n), memory.doubles(n), memory.flags(program.rows),
        <Tightening*>memory.allocate(room, sizeof(Tightening)), 0, room, PASSES * A.nonzeros,
    )
    cdef Tightening broken
    copy(n, program.lower, search.lower)
    copy(n, program.upper, search.upper)
    with nogil:
        broken = propagate(&search, program.lower + n, program.upper + n)
    if broken.sign == 0.0:
        return None
    cdef Solution solution = new_solution(program)
    solution.status = INFEASIBLE
    trace_back(&search, broken, memory.doubles(n), solution.ray + n)
    return solution


cdef Tightening propagate(Search* search, const double* lower, const double* upper) noexcept nogil:
    """The row and side that cannot be met; a sign of zero if none is found."""
    cdef Py_ssize_t before = -1
    cdef int row
    while search.count > before:
        before = search.count
        for row in range(search.rows.count):
            if search.effort > 0.0 and not search.is_settled[row]:
                if not impose(search, row, 1.0, upper[row]):
                    return Tightening(row, 0, 1.0)
                if not impose(search, row, -1.0, -lower[row]):
                    return Tightening(row, 0, -1.0)
                search.is_settled[row] = True
    return Tightening(0, 0, 0.0)


cdef inline bint impose(Search* search, int row, double sign, double limit) noexcept nogil:
    """Tighten the bounds by sign * row <= limit. False if it cannot hold."""
    cdef const Lines* rows = search.rows
    cdef int j, k, unlimited = -1, first = rows.start[row], end = rows.start[row + 1]
    cdef double a, term, slack = limit, size = fabs(limit), widest = 0.0
    if size == INFINITY:
        return True
    for k in range(first, end):
        j, a = rows.index[k], sign * rows.value[k]
        term = a * (search.lower if a > 0.0 else search.upper)[j]
        if term > -INFINITY:
            slack, size = slack - term, size + fabs(term)
            widest = larger(widest, fabs(a) * (search.upper[j] - search.lower[j]))
        elif unlimited < 0:
            unlimited = k
        else:
            search.effort -= k - first
            return True
    search.effort -= end - first
    if unlimited >= 0:  # only that term is bounded by the others
        tighten(search, Tightening(row, unlimited, sign), slack / (sign * rows.value[unlimited]))
    elif slack < -MARGIN * size:
        return False
    elif slack < (1.0 - LEAST_GAIN) * widest:
        for k in range(first, end):
            j, a = rows.index[k], sign * rows.value[k]
            term = (search.lower if a > 0.0 else search.upper)[j]
            tighten(search, Tightening(row, k, sign), term + larger(slack, 0.0) / a)
    return True


cdef inline void tighten(Search* search, Tightening step, double bound) noexcept nogil:
    cdef int k, j = search.rows.index[step.entry]
    cdef bint is_upper = step.sign * search.rows.value[step.entry] > 0.0
    cdef double* moved = (search.upper if is_upper else search.lower) + j
    cdef double gain = moved[0] - bound if is_upper else bound - moved[0]
    cdef double span = search.upper[j] - search.lower[j]
    if gain > LEAST_GAIN * (span if span < INFINITY else fabs(bound)) and search.count < search.room:
        moved[0], search.trail[search.count] = bound, step
        search.count += 1
        search.effort -= search.columns.start[j + 1] - search.columns.start[j]
        for k in range(search.columns.start[j], search.columns.start[j + 1]):
            search.is_settled[search.columns.index[k]] = False


cdef void trace_back(const Search* search, Tightening last, double* slope, double* y) noexcept nogil:
    """Keep slope = -A' y. One multiple of a row frees it of all the bounds that one reading implied."""
    cdef const Lines* rows = search.rows
    cdef Tightening step
    cdef Py_ssize_t t
    cdef int k
    cdef double multiple = 1.0
    for t in range(search.count, -1, -1):
        step = search.trail[t - 1] if t else Tightening(-1, 0, 0.0)
        if multiple > 0.0 and (step.row != last.row or step.sign != last.sign):
            y[last.row] -= last.sign * multiple
            for k in range(rows.start[last.row], rows.start[last.row + 1]):
                slope[rows.index[k]] += last.sign * multiple * rows.value[k]
            multiple = 0.0
        if t:
            multiple = larger(multiple, -slope[rows.index[step.entry]] / (step.sign * rows.value[step.entry]))
        last = step
