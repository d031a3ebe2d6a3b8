"""The primal simplex method from a feasible vertex, with Devex pricing.

Values that stray past a bound move that bound, which the dual method takes back.
"""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport OPTIMAL, RUNNING, UNBOUNDED
from convexdet._core.linalg.simd cimport Source, vectorized
from convexdet._core.linalg.vectors cimport fill
from convexdet._core.simplex.ratio cimport choose_leaving
from convexdet._core.simplex.vector cimport Index, Keys, at, make_key
from convexdet._core.simplex.vertex cimport gain, is_doubtful, is_rounding, room


cdef Status run_primal(Vertex v, Monitor monitor, double* ray) except RAISED nogil:
    """Pivot until the duals are feasible, or UNBOUNDED with the direction in ``ray``."""
    cdef Status status = RUNNING
    cdef Py_ssize_t entering
    v.has_dual_edges = False
    fill(v.length, 1.0, v.weight)
    rank(v, v.length, NULL)
    while status == RUNNING:
        entering = v.best_candidate()
        if entering < 0:
            return OPTIMAL
        status = v.begin_pivot(monitor)
        if status == RUNNING:
            status = pivot_in(v, entering, ray)
    return status


cdef Status pivot_in(Vertex v, Py_ssize_t entering, double* ray) except RAISED nogil:
    cdef double sign = 1.0 if v.dual[entering] < 0.0 else -1.0
    cdef double error, longest = room(sign, v.value[entering], v.lower[entering], v.upper[entering])
    cdef Py_ssize_t leaving
    v.basis.column(entering, &v.column)
    while True:
        leaving = choose_leaving(v, sign, longest, v.least_pivot(&v.column, False))
        if leaving < 0 and longest < INFINITY:
            return flip(v, entering, sign, longest)
        if leaving < 0 and v.basis.updates > 0:
            return restart(v)
        if leaving < 0:
            leaving = choose_leaving(v, sign, longest, v.least_pivot(&v.column, True))
        if leaving < 0:
            return prove_unbounded(v, entering, sign, ray)
        v.basis.row(leaving, &v.row)
        error = v.pivot_error(entering, leaving)
        if is_doubtful(v, error):
            return restart(v)
        if not is_rounding(error):
            return take_step(v, entering, leaving, sign)
        v.column.value[leaving] = 0.0


cdef Status flip(Vertex v, Py_ssize_t entering, double sign, double length) noexcept nogil:
    cdef int flipped = entering
    v.move(entering, sign * length)
    v.value[entering] = v.upper[entering] if sign > 0.0 else v.lower[entering]
    rank(v, 1, &flipped)
    return RUNNING


cdef Status take_step(Vertex v, Py_ssize_t entering, Py_ssize_t leaving, double sign) except RAISED nogil:
    cdef double pivot = v.column.value[leaving]
    shift_bounds(v, leaving)  # Harris's test may have let it stray: do not step backward
    cdef double bound = v.upper[leaving] if sign * pivot > 0.0 else v.lower[leaving]
    cdef bint degenerate = fabs(bound - v.value[leaving]) <= v.primal_tol
    v.move(entering, (bound - v.value[leaving]) / pivot)
    v.value[leaving] = bound
    v.pivot_duals(entering, leaving)
    v.update_devex(&v.row, entering, leaving)
    if v.basis.exchange(entering, leaving, pivot):
        restart(v)
    else:
        rank(v, v.row.count, v.row.index)
    if v.is_stalled(degenerate):
        perturb_bounds(v)
    return RUNNING


cdef Status restart(Vertex v) except RAISED nogil:
    cdef Py_ssize_t j
    v.refactor(True)
    for j in range(v.size if v.primal_infeasibility() > v.primal_tol else 0):
        shift_bounds(v, j)
    rank(v, v.length, NULL)
    return RUNNING


cdef inline void shift_bounds(Vertex v, Py_ssize_t j) noexcept nogil:
    """Make a variable's value feasible. A fixed variable stays fixed."""
    if v.lower[j] <= v.value[j] <= v.upper[j]:
        return
    if v.lower[j] == v.upper[j]:
        v.lower[j] = v.upper[j] = v.value[j]
    v.lower[j], v.upper[j] = min(v.lower[j], v.value[j]), max(v.upper[j], v.value[j])
    v.bounds_moved = True


cdef void perturb_bounds(Vertex v) noexcept nogil:
    """Break the ties among the basic variables, by widening their bounds."""
    cdef Py_ssize_t j
    for j in range(v.size):
        if v.basis.is_basic[j] and v.lower[j] < v.upper[j]:
            v.lower[j] -= v.nudge(v.lower[j])
            v.upper[j] += v.nudge(v.upper[j])
    v.bounds_moved = True


cdef Status prove_unbounded(Vertex v, Py_ssize_t entering, double sign, double* ray) noexcept nogil:
    """Nothing stops the edge, which is a ray unless what it gains is only rounding."""
    cdef Py_ssize_t j
    if fabs(v.dual[entering]) <= v.rounding_of(v.dual + v.columns, v.column.value):
        v.cost[entering] -= v.dual[entering]  # and not marked as moved, so that it lasts
        v.dual[entering] = 0.0
        v.setbacks += 1
        rank(v, v.length, NULL)
        return RUNNING
    for j in range(v.size):
        ray[j] = sign if j == entering else sign * v.column.value[j]
        if room(ray[j], v.value[j], v.lower[j], v.upper[j]) < INFINITY:
            ray[j] = 0.0  # the ratio test found this entry to be rounding
    return UNBOUNDED


cdef inline void rank(Vertex v, Py_ssize_t count, const int* index) noexcept nogil:
    rank_gains(count, index, v.dual, v.value, v.lower, v.upper, v.weight, v.dual_tol, v.key)
    v.rekeyed(count, index)


cdef vectorized rank_gains(
    Py_ssize_t count, Index index, Source dual, Source value, Source lower, Source upper, Source weight,
    double tol, Keys key,
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double rate
    for k in range(count):
        j = at(index, k)
        rate = gain(dual[j], value[j], lower[j], upper[j])
        rate = rate if rate > tol else 0.0
        key[j] = make_key(rate * rate / weight[j], j)
