"""The simplex method as its callers see it: from a basis or an interior point to an optimal vertex."""

cimport cython
from libc.math cimport INFINITY, isfinite

from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RUNNING, UNBOUNDED
from convexdet._core.linalg.simd cimport larger, smaller
from convexdet._core.linalg.vectors cimport all_finite, copy, dot, fill
from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, AT_ZERO, BASIC, new_solution
from convexdet._core.simplex.crossover cimport push_to_vertex
from convexdet._core.simplex.dual cimport run_dual
from convexdet._core.simplex.primal cimport run_primal
from convexdet._core.simplex.vertex cimport FAR, gain, new_vertex

cdef double DEFAULT_TOL = 1e-9
cdef double PERTURBATION = 500.0  # in tolerances: ties must be broken by much more than Harris's test ignores
cdef double PERTURBATION_DECAY = 0.5  # per round, so that each leaves less to mend

cdef enum:
    MOST_ROUNDS = 40
    STRICT_ROUNDS = 4  # after these, the tolerances give way to the basis's own rounding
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

    cdef Status solve(self, Solution solution, Monitor monitor) except RAISED nogil:
        """Start from the basis in ``solution``, or from the rows' if it has none, and fill it in."""
        begin(self)
        if solution.has_basis:
            load_basis(self, solution.state)
        else:
            load_slack_basis(self.vertex)
        self.is_factored = False
        return finish(self, optimize(self.vertex, solution, monitor), solution, monitor)

    cdef Status cross_over(self, Solution interior, Monitor monitor) except RAISED nogil:
        """Replace a nearly optimal ``value`` and ``dual`` by those of an optimal basis."""
        cdef Py_ssize_t size = self.program.size
        if not (all_finite(size, interior.value) and all_finite(size, interior.dual)):
            interior.has_basis = False
            return self.solve(interior, monitor)
        begin(self)
        copy(size, interior.value, self.vertex.value)
        copy(size, interior.dual, self.vertex.dual)
        self.is_factored = self.vertex.has_dual_edges = False
        cdef Status status = push_to_vertex(self.vertex, monitor)
        if status != RUNNING:
            interior.status = status
            return status
        rest_nonbasic(self.vertex)
        return finish(self, optimize(self.vertex, interior, monitor), interior, monitor)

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


cdef void begin(Simplex simplex) noexcept nogil:
    simplex.vertex.read_costs()
    simplex.vertex.read_bounds()
    simplex.vertex.primal_tol, simplex.vertex.dual_tol = simplex.feasibility_tol, simplex.optimality_tol
    simplex.vertex.pivots_left = simplex.max_pivots
    simplex.vertex.repairs = simplex.vertex.factorizations = simplex.vertex.seed = 0


cdef int load_slack_basis(Vertex v) except -1 nogil:
    """Each boxed column starts at the bound that its cost prefers."""
    cdef Py_ssize_t j
    for j in range(v.size):
        v.basis.is_basic[j] = j >= v.columns
        if v.upper[j] - v.lower[j] < FAR and v.cost[j] != 0.0:
            v.value[j] = v.lower[j] if v.cost[j] > 0.0 else v.upper[j]
        else:
            v.value[j] = v.resting_place(j, 0.0)
    v.factor()
    fill(v.length, 1.0, v.weight)
    v.has_dual_edges = True
    return 0


cdef int load_basis(Simplex simplex, const signed char* state) except -1 nogil:
    if flag_basis(simplex.vertex, state) or not simplex.is_factored:
        simplex.vertex.has_dual_edges = False
        simplex.vertex.factor()
    return 0


cdef bint flag_basis(Vertex v, const signed char* state) noexcept nogil:
    """Take the basic flags and nonbasic values from ``state``. Returns whether any flag changed."""
    cdef Py_ssize_t j, places = v.size - v.columns
    cdef bint basic, changed = False
    cdef signed char* is_basic = v.basis.is_basic
    cdef double value
    for j in range(v.size):
        basic = state[j] == BASIC and places > 0
        places -= basic
        changed |= basic != is_basic[j]
        is_basic[j] = basic
        value = v.upper[j] if state[j] == AT_UPPER else v.lower[j]
        v.value[j] = value if state[j] != AT_ZERO and -FAR < value < FAR else v.resting_place(j, 0.0)
        if v.value[j] != value and state[j] != AT_ZERO and isfinite(value) and value * v.dual[j] < 0.0:
            v.value[j] = value  # a far bound that the objective led to
    return changed


cdef void rest_nonbasic(Vertex v) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(v.size):
        if not v.basis.is_basic[j] and v.lower[j] != v.value[j] != v.upper[j]:
            v.value[j] = v.resting_place(j, v.value[j])


cdef Status optimize(Vertex v, Solution solution, Monitor monitor) except RAISED nogil:
    """Alternate between the two methods, each taking back what the other shifted, until neither is needed."""
    cdef Status status
    cdef bint feasible
    v.perturbation = PERTURBATION * larger(v.primal_tol, v.dual_tol)
    for attempt in range(MOST_ROUNDS):
        recompute(v, attempt >= STRICT_ROUNDS)
        feasible = v.primal_infeasibility() <= v.primal_tol
        if feasible and v.dual_infeasibility() <= v.dual_tol:
            return OPTIMAL
        v.stalls = 0
        if feasible and not (attempt == 0 and flips_suffice(v)):
            copy(v.size, v.value, solution.value)  # the feasible point that goes with a ray
            status = run_primal(v, monitor, solution.ray)
        else:
            status = run_dual(v, monitor, solution.ray)
        restore_program(v)
        if status != OPTIMAL:
            return status
        v.perturbation *= PERTURBATION_DECAY
    return NUMERICAL


cdef int recompute(Vertex v, bint lenient) except -1 nogil:
    v.compute_values(True)
    v.compute_duals(True)
    if v.basis.updates > 0 and not (v.primal_noise <= v.primal_tol and v.dual_noise <= v.dual_tol):
        v.refactor()
    if lenient:
        v.primal_tol = larger(v.primal_tol, 2.0 * v.primal_noise)
        v.dual_tol = larger(v.dual_tol, 2.0 * v.dual_noise)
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


cdef void restore_program(Vertex v) noexcept nogil:
    """Undo shifts and perturbations. Nonbasic variables follow their bounds."""
    cdef Py_ssize_t j
    if v.costs_moved:
        v.read_costs()
    if v.bounds_moved:
        v.read_bounds()
        for j in range(v.size):
            v.value[j] = smaller(larger(v.value[j], v.lower[j]), v.upper[j])
        rest_nonbasic(v)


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
    cdef Py_ssize_t j
    if status != UNBOUNDED:
        copy(v.size, v.value, solution.value)
    copy(v.size, v.dual, solution.dual)
    for j in range(v.size):
        solution.state[j] = (
            BASIC if v.basis.is_basic[j]
            else AT_LOWER if v.value[j] == v.lower[j]
            else AT_UPPER if v.value[j] == v.upper[j]
            else AT_ZERO
        )
