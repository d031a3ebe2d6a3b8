"""The dual simplex method, with steepest-edge pricing and bound flips.

It needs no first phase: reduced costs of the wrong sign are mended by flips, or else by shifts of the costs,
which the primal method takes back.
"""

from libc.math cimport copysign, fabs

from convexdet._core.base.status cimport INFEASIBLE, OPTIMAL, RUNNING
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport clear, fill, max_abs
from convexdet._core.simplex.ratio cimport choose_entering
from convexdet._core.simplex.vector cimport Index, Keys, at, make_key
from convexdet._core.simplex.vertex cimport (
    FAR,
    add_multiple,
    gain,
    is_doubtful,
    is_rounding,
    room,
    shift_cost,
    widen_bounds,
)

cdef double LEAST_WEIGHT = 1e-4  # cancellation in the update must not make an edge look free


cdef Status run_dual(Vertex v, Monitor monitor, double* ray) except RAISED nogil:
    """Pivot until the values are feasible, or INFEASIBLE with Farkas multipliers in the rows of ``ray``."""
    cdef Status status = RUNNING
    cdef Py_ssize_t leaving
    if not v.has_dual_edges:
        fill(v.length, 1.0, v.weight)
    make_dual_feasible(v, True)
    while status == RUNNING:
        leaving = v.best_candidate()
        if leaving < 0:
            return OPTIMAL
        status = v.begin_pivot(monitor)
        if status == RUNNING:
            status = pivot_out(v, leaving, ray)
    return status


cdef Status pivot_out(Vertex v, Py_ssize_t leaving, double* ray) except RAISED nogil:
    cdef double sign = 1.0 if v.value[leaving] < v.lower[leaving] else -1.0
    cdef double bound = v.lower[leaving] if sign > 0.0 else v.upper[leaving]
    cdef double error, slope = fabs(bound - v.value[leaving]) - 0.5 * v.primal_tol
    cdef Py_ssize_t entering
    v.basis.row(leaving, &v.row)
    while True:
        entering = choose_entering(v, sign, slope, v.least_pivot(&v.row, False))
        if entering < 0 and v.basis.updates > 0:
            return restart(v)
        if entering < 0:
            entering = choose_entering(v, sign, slope, v.least_pivot(&v.row, True))
        if entering < 0:
            return prove_infeasible(v, leaving, sign, ray)
        v.basis.column(entering, &v.column)
        error = v.pivot_error(entering, leaving)
        if is_doubtful(v, error):
            return restart(v)
        if not is_rounding(error):
            return take_step(v, entering, leaving, sign, bound)
        v.row.value[entering] = 0.0


cdef Status take_step(
    Vertex v, Py_ssize_t entering, Py_ssize_t leaving, double sign, double bound
) except RAISED nogil:
    cdef double pivot = v.column.value[leaving]
    cdef int entered = entering
    cdef bint degenerate = fabs(v.dual[entering]) <= v.dual_tol
    if sign * pivot * v.dual[entering] < 0.0:  # Harris's test let the sign slip: do not step backward
        shift_cost(v, entering, 0.0)
    update_weights(v, entering, leaving)
    apply_flips(v)
    v.move(entering, (bound - v.value[leaving]) / pivot)
    v.value[leaving] = bound
    v.pivot_duals(entering, leaving)
    if v.basis.exchange(entering, leaving, pivot):
        restart(v)
    else:
        rank(v, v.column.count, v.column.index)
        rank(v, 1, &entered)
    if v.is_stalled(degenerate):
        perturb_costs(v)
    return RUNNING


cdef void apply_flips(Vertex v) noexcept nogil:
    cdef Py_ssize_t j, k
    if v.flips.count == 0:
        return
    for k in range(v.flips.count):
        j = v.flips.index[k]
        v.value[j] = v.upper[j] if v.flips.value[j] > 0.0 else v.lower[j]
    v.basis.respond(&v.flips, &v.response)
    add_multiple(1.0, &v.response, v.value)
    rank(v, v.response.count, v.response.index)


cdef void update_weights(Vertex v, Py_ssize_t entering, Py_ssize_t leaving) noexcept nogil:
    """Forrest and Goldfarb's recurrence for the rows' norms in inv(B), or Devex if those are not known."""
    cdef double norm, pivot = v.column.value[leaving]
    if not v.has_dual_edges:
        v.update_devex(&v.column, leaving, entering)
        return
    norm = v.basis.overlaps(&v.response)
    update_edges(
        v.column.count, v.column.index, v.column.value, v.response.value, 1.0 / pivot, norm, v.weight
    )
    v.weight[entering] = larger(norm / (pivot * pivot), LEAST_WEIGHT)


cdef Status restart(Vertex v) except RAISED nogil:
    v.refactor(True)
    make_dual_feasible(v, False)
    return RUNNING


cdef void make_dual_feasible(Vertex v, bint may_flip) noexcept nogil:
    cdef Py_ssize_t j
    cdef bint flipped = False
    for j in range(v.size if v.dual_infeasibility() > v.dual_tol else 0):
        if gain(v.dual[j], v.value[j], v.lower[j], v.upper[j]) > v.dual_tol:
            if may_flip and v.upper[j] - v.lower[j] < FAR:
                v.value[j], flipped = v.lower[j] if v.dual[j] > 0.0 else v.upper[j], True
            elif room(v.dual[j], v.value[j], v.lower[j], v.upper[j]) > 0.0:
                shift_cost(v, j, 0.0)
            else:
                shift_cost(v, j, -copysign(v.nudge(v.cost[j]), v.dual[j]) - v.dual[j])
    if flipped:
        v.compute_values()
    rank(v, v.length, NULL)


cdef void perturb_costs(Vertex v) noexcept nogil:
    """Break the ties among the reduced costs, each in its feasible direction."""
    cdef Py_ssize_t j
    cdef int side
    for j in range(v.size):
        side = (v.value[j] == v.lower[j]) - (v.value[j] == v.upper[j])
        if side != 0 and not v.basis.is_basic[j]:
            shift_cost(v, j, v.dual[j] + side * v.nudge(v.cost[j]))


cdef Status prove_infeasible(Vertex v, Py_ssize_t leaving, double sign, double* ray) noexcept nogil:
    """The row shows that ``leaving`` cannot reach its bound, unless what it lacks is only rounding."""
    cdef Py_ssize_t j
    cdef double violation = -room(-sign, v.value[leaving], v.lower[leaving], v.upper[leaving])
    clear(v.columns, ray)
    for j in range(v.columns, v.size):
        ray[j] = sign if j == leaving else -sign * v.row.value[j]
    if violation > v.rounding_of(ray + v.columns, v.value) + neglected(v, sign):
        return INFEASIBLE
    v.setbacks += 1
    widen_bounds(v, leaving)  # and not marked as moved, so that it lasts
    make_dual_feasible(v, False)
    return RUNNING


cdef double neglected(Vertex v, double sign) noexcept nogil:
    """What the entries too small to pivot on could supply, by moves no larger than the present values."""
    cdef Py_ssize_t j
    cdef double entry, supply = 0.0, least = v.least_pivot(&v.row, True), reach = max_abs(v.size, v.value)
    for j in range(v.size):
        entry = sign * v.row.value[j]
        if fabs(entry) <= least:
            supply += fabs(entry) * smaller(room(entry, v.value[j], v.lower[j], v.upper[j]), reach)
    return supply


cdef inline void rank(Vertex v, Py_ssize_t count, const int* index) noexcept nogil:
    rank_violations(count, index, v.value, v.lower, v.upper, v.weight, v.primal_tol, v.key)
    v.rekeyed(count, index)


cdef vectorized rank_violations(
    Py_ssize_t count, Index index, Source value, Source lower, Source upper, Source weight, double tol,
    Keys key,
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double violation
    for k in range(count):
        j = at(index, k)
        violation = larger(lower[j] - value[j], value[j] - upper[j])
        violation = violation if violation > tol else 0.0
        key[j] = make_key(violation * violation / weight[j], j)


cdef vectorized update_edges(
    Py_ssize_t count, Index index, Source column, Source overlap, double inverse_pivot, double norm,
    Target weight,
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double share, least = LEAST_WEIGHT
    for k in range(count):
        j = at(index, k)
        share = column[j] * inverse_pivot
        weight[j] = larger(weight[j] + share * (share * norm - 2.0 * overlap[j]), least)
