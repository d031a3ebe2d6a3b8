"""The simplex method as its callers see it: from a basis or an interior point to an optimal vertex."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RUNNING, UNBOUNDED
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport all_finite, copy, dot, dot_abs, fill
from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, AT_ZERO, BASIC, new_solution
from convexdet._core.simplex.crossover cimport push_to_vertex
from convexdet._core.simplex.dual cimport run_dual
from convexdet._core.simplex.primal cimport run_primal
from convexdet._core.simplex.vector cimport Flags
from convexdet._core.simplex.vertex cimport FAR, gain, new_vertex, resting_place

cdef double DEFAULT_TOL = 1e-9
cdef double PERTURBATION = 500.0  # in tolerances: ties must be broken by much more than Harris's test ignores
cdef double PERTURBATION_DECAY = 0.5  # per round, so that each leaves less to mend
# A cold start stands a variable whose cost leads to no bound on a trial bound this far out, which is beyond
# most scaled solutions. The dual method then works on the true costs, and leaves the primal nothing to do.
cdef double TRIAL_REACH = 300.0
cdef double FIRST_RATIO = 0.1  # a guess at the first long dual step of a scaled program

cdef enum:
    MOST_ROUNDS = 40
    STRICT_ROUNDS = 4  # after these, an infeasibility within the basis's own rounding is forgiven
    BASE_PIVOTS = 2000  # the default cap, far beyond what any solvable program has needed
    PIVOTS_PER_VARIABLE = 30


@cython.final
cdef class Simplex:
    """Bounded primal and dual simplex steps on a scaled linear program, whose bounds do not cross.

    Costs and bounds are read anew by each call. The matrix must not change: the factors of the last basis
    are kept, and serve again if the next call starts from that basis.
    """

    def __init__(self, Program program):
        self.program, self.vertex = program, new_vertex(program)
        self.feasibility_tol = self.optimality_tol = DEFAULT_TOL
        self.max_pivots = BASE_PIVOTS + PIVOTS_PER_VARIABLE * program.size
        self.max_work = INFINITY

    cdef Status solve(self, Solution solution, Monitor monitor) except RAISED nogil:
        """Start from the basis in ``solution``, or from the rows' if it has none, and fill it in."""
        begin(self, self.vertex)
        if solution.has_basis:
            load_basis(self, self.vertex, solution.state)
        else:
            load_slack_basis(self.vertex)
        self.is_factored = False
        cdef Status status = optimize(self.vertex, not solution.has_basis, solution, monitor)
        return finish(self, status, solution, monitor)

    cdef Status cross_over(self, Solution interior, Monitor monitor) except RAISED nogil:
        """Replace a nearly optimal ``value`` and ``dual`` by those of an optimal basis."""
        cdef Py_ssize_t size = self.program.size
        if not (all_finite(size, interior.value) and all_finite(size, interior.dual)):
            interior.has_basis = False
            return self.solve(interior, monitor)
        begin(self, self.vertex)
        copy(size, interior.value, self.vertex.value)
        copy(size, interior.dual, self.vertex.dual)
        self.is_factored = self.vertex.has_dual_edges = False
        cdef Status status = push_to_vertex(self.vertex, monitor)
        if status != RUNNING:
            interior.status = status
            return status
        self.vertex.rest_nonbasic()
        if self.max_drift and has_drifted(self, interior.value):
            return finish(self, NUMERICAL, interior, monitor)
        return finish(self, optimize(self.vertex, False, interior, monitor), interior, monitor)

    @property
    def work(self):
        """Of the last call, in the units of ``max_work``."""
        return self.vertex.basis.work

    def run(self, Monitor monitor not None, Solution start=None):
        """``solve`` for Python; ``start`` is overwritten. One that has no basis is crossed over."""
        cdef Solution solution = new_solution(self.program) if start is None else start
        if (solution.rows, solution.columns) != (self.program.rows, self.program.columns):
            raise ValueError("start belongs to a program of another shape")
        if start is None or start.has_basis:
            self.solve(solution, monitor)
        else:
            self.cross_over(solution, monitor)
        return solution


cdef void begin(Simplex simplex, Vertex v) noexcept nogil:
    v.read_costs()
    v.read_bounds()
    v.primal_tol, v.dual_tol = simplex.feasibility_tol, simplex.optimality_tol
    v.max_pivots, v.max_work, v.max_kernel = simplex.max_pivots, simplex.max_work, simplex.max_kernel
    v.pivots = v.setbacks = v.repairs = v.factorizations = v.seed = 0
    v.basis.work = v.reviewed_work = 0.0
    v.last_ratio = FIRST_RATIO


cdef bint has_drifted(Simplex simplex, const double* x) except -1 nogil:
    """A few wrong members can make a basis so ill-conditioned that its vertex is nowhere near the point."""
    cdef Py_ssize_t n = simplex.program.columns
    cdef const double* cost = simplex.program.cost
    simplex.vertex.compute_values()
    cdef double drift = dot(n, cost, simplex.vertex.value) - dot(n, cost, x)
    return fabs(drift) > simplex.max_drift * (1.0 + dot_abs(n, cost, x))


cdef int load_slack_basis(Vertex v) except -1 nogil:
    memset(v.basis.is_basic, False, v.columns)
    memset(v.basis.is_basic + v.columns, True, v.size - v.columns)
    place_by_cost(v.length, v.cost, v.lower, v.upper, v.value)
    v.factor()
    fill(v.length, 1.0, v.weight)
    v.has_dual_edges = True
    return 0


cdef int load_basis(Simplex simplex, Vertex v, const signed char* state) except -1 nogil:
    cdef Py_ssize_t j, places = v.size - v.columns
    cdef bint changed
    place_by_state(v.size, state, v.dual, v.lower, v.upper, v.value)
    flags_differ(v.size, state, v.basis.is_basic, &changed)
    if changed or not simplex.is_factored:
        for j in range(v.size):
            v.basis.is_basic[j] = state[j] == BASIC and places > 0
            places -= v.basis.is_basic[j]
        v.has_dual_edges = False
        v.factor()
    return 0


cdef Status optimize(Vertex v, bint is_cold, Solution solution, Monitor monitor) except RAISED nogil:
    """Alternate between the two methods, each taking back what the other shifted, until neither is needed."""
    cdef Status status
    v.perturbation = PERTURBATION * larger(v.primal_tol, v.dual_tol)
    for attempt in range(MOST_ROUNDS):
        v.compute_values()
        v.compute_duals()
        if attempt > 0 or is_primal_feasible(v) and is_dual_feasible(v):
            polish(v, attempt >= STRICT_ROUNDS)
            if is_primal_feasible(v) and is_dual_feasible(v):
                return OPTIMAL
        v.basis.clear_basic(v.dual)
        v.stalls = 0
        if is_primal_feasible(v) and not (attempt == 0 and flips_suffice(v)):
            copy(v.size, v.value, solution.value)  # the feasible point that goes with a ray
            status = run_primal(v, monitor, solution.ray)
        elif attempt == 0 and is_cold and set_trial_bounds(v):
            status = run_dual(v, monitor, solution.ray)
            status = OPTIMAL if status == INFEASIBLE else status  # the next round judges without them
        else:
            status = run_dual(v, monitor, solution.ray)
        restore_program(v)
        if status != OPTIMAL:
            return status
        v.perturbation *= PERTURBATION_DECAY
    return NUMERICAL


cdef inline bint is_primal_feasible(Vertex v) noexcept nogil:
    return v.primal_infeasibility() <= v.primal_tol


cdef inline bint is_dual_feasible(Vertex v) noexcept nogil:
    return v.dual_infeasibility() <= v.dual_tol


cdef int polish(Vertex v, bint lenient) except -1 nogil:
    v.refine(lenient)
    if v.basis.updates > 0 and not (v.primal_noise <= v.primal_tol and v.dual_noise <= v.dual_tol):
        v.refactor(lenient)
    return 0


cdef bint flips_suffice(Vertex v) noexcept nogil:
    """Whether flips alone give feasible duals, and are so many that long dual steps beat primal ones."""
    cdef Py_ssize_t j, flips = 0
    for j in range(v.size):
        if gain(v.dual[j], v.value[j], v.lower[j], v.upper[j]) > v.dual_tol:
            if v.upper[j] - v.lower[j] >= FAR:
                return False
            flips += 1
    return flips > v.size - v.columns


cdef bint set_trial_bounds(Vertex v) noexcept nogil:
    """Whether any variable needed one."""
    cdef Py_ssize_t j
    for j in range(v.columns):
        if gain(v.dual[j], v.value[j], v.lower[j], v.upper[j]) > v.dual_tol:
            if v.dual[j] > 0.0:
                v.value[j] = v.lower[j] = larger(v.lower[j], v.value[j] - TRIAL_REACH)
            else:
                v.value[j] = v.upper[j] = smaller(v.upper[j], v.value[j] + TRIAL_REACH)
            v.bounds_moved = True
    if v.bounds_moved:
        v.compute_values()
    return v.bounds_moved


cdef void restore_program(Vertex v) noexcept nogil:
    """Undo shifts and perturbations. Nonbasic variables follow their bounds."""
    cdef Py_ssize_t j
    if v.costs_moved:
        v.read_costs()
    if v.bounds_moved:
        v.read_bounds()
        for j in range(v.size):
            v.value[j] = smaller(larger(v.value[j], v.lower[j]), v.upper[j])
        v.rest_nonbasic()


cdef Status finish(Simplex simplex, Status status, Solution solution, Monitor monitor) noexcept nogil:
    simplex.is_factored = True
    monitor.factorizations += simplex.vertex.factorizations
    write_vertex(simplex.vertex, solution, status)
    if status == OPTIMAL and not (
        all_finite(solution.size, solution.value) and all_finite(solution.size, solution.dual)
    ):
        status = NUMERICAL
    solution.objective = simplex.program.offset + dot(solution.columns, simplex.program.cost, solution.value)
    if status == INFEASIBLE or status == UNBOUNDED:
        solution.objective = INFINITY if status == INFEASIBLE else -INFINITY
    solution.status, solution.has_basis = status, True
    return status


cdef void write_vertex(Vertex v, Solution solution, Status status) noexcept nogil:
    if status != UNBOUNDED:
        copy(v.size, v.value, solution.value)
    copy(v.size, v.dual, solution.dual)
    write_states(v.size, v.basis.is_basic, v.value, v.lower, v.upper, solution.state)


cdef vectorized place_by_cost(
    Py_ssize_t size, Source cost, Source lower, Source upper, Target value
) noexcept nogil:
    """Each boxed variable starts at the bound that its cost prefers."""
    cdef Py_ssize_t j
    cdef double low, high, rest
    for j in range(size):
        low, high = lower[j], upper[j]
        rest = resting_place(0.0, low, high)
        value[j] = (low if cost[j] > 0.0 else high) if (high - low < FAR) & (cost[j] != 0.0) else rest


cdef vectorized place_by_state(
    Py_ssize_t size, Flags state, Source last_dual, Source lower, Source upper, Target value
) noexcept nogil:
    """A far bound is stood on only if the objective has led there."""
    cdef Py_ssize_t j
    cdef double low, high, bound, rest, reach
    for j in range(size):
        low, high = lower[j], upper[j]
        bound, rest = high if state[j] == AT_UPPER else low, resting_place(0.0, low, high)
        reach = INFINITY if bound * last_dual[j] < 0.0 else FAR
        value[j] = bound if (state[j] != AT_ZERO) & (fabs(bound) < reach) else rest


cdef vectorized flags_differ(Py_ssize_t size, Flags state, Flags is_basic, bint* out) noexcept nogil:
    cdef Py_ssize_t j
    cdef signed char differ = False
    for j in range(size):
        differ |= (state[j] == BASIC) ^ is_basic[j]
    out[0] = differ


cdef vectorized write_states(
    Py_ssize_t size, Flags is_basic, Source value, Source lower, Source upper, signed char* state
) noexcept nogil:
    cdef Py_ssize_t j
    cdef signed char place
    for j in range(size):
        place = AT_UPPER if value[j] == upper[j] else AT_ZERO
        place = AT_LOWER if value[j] == lower[j] else place
        state[j] = BASIC if is_basic[j] else place
