"""From a program to a checked answer: which routes are tried, and in what order."""

from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data
from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, UNBOUNDED
from convexdet._core.interior.loop cimport InteriorPoint
from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.linalg.vectors cimport copy
from convexdet._core.lp.choices cimport for_one_solve, in_best_storage, is_full_network, newton_system
from convexdet._core.lp.reconcile cimport give_way, share_needed
from convexdet._core.lp.route cimport Route, new_route
from convexdet._core.model.program cimport new_solution, with_matrix
from convexdet._core.sparse.plan cimport Plan

cdef int MOST_RECONCILIATIONS = 8  # each settles one contradiction, and costs a solve


cpdef Solution solve_linear(Program program, Monitor monitor, bint vertex=True, bint geometric=True):
    """Solve a linear program whose limits do not cross. Every status but LIMIT and NUMERICAL is checked.

    Without ``geometric``, small entries are taken to be small by nature, and not by a choice of units.
    """
    cdef Program stored = for_one_solve(program)
    cdef Solution solution = solve_stored(stored, monitor, vertex, False, geometric)
    if solution.status == NUMERICAL and stored is not program and isinstance(program.A, SparseMatrix):
        stored = program  # presolve may yet help
        solution = solve_stored(stored, monitor, vertex, False, geometric)
    return reconciled(solution, stored, monitor, vertex) if solution.status == INFEASIBLE else solution


def solve_from_basis(Program program not None, basis, Monitor monitor not None):
    """As `solve_linear` without ``geometric``, but first by pivots from a guess at ``Solution.basis``."""
    cdef Route route = new_route(for_one_solve(program), monitor, False, False)
    cdef Solution start = new_solution(program)
    memcpy(start.state, array_data(basis, "b", 1, program.size, False), program.size)
    start.has_basis = True
    if route.run_simplex(start) and route.best.status == OPTIMAL:
        return route.finish()
    return solve_linear(program, monitor, True, False)


cpdef Solution find_feasible(Program program, Monitor monitor):
    """A vertex within the program's limits, or a vertex certificate: one that leans on no bystander."""
    return solve_stored(in_best_storage(without_objective(program)), monitor, True, True)


cpdef Solution solve_convex(Program program, Monitor monitor, Solution start=None, double beyond=1.0):
    """Solve a program with kinks or smooth terms, which its caller has scaled, from near ``start.value``.

    INFEASIBLE is proved. UNBOUNDED is a suspicion about ``ray``, since only the caller knows how its terms
    behave far out. The loop aims at ``beyond`` times the tolerance, and need only reach the tolerance itself.
    """
    program = in_best_storage(program)
    cdef Solution solution = new_solution(program) if start is None else start, feasible
    # A plan allows rough solves, which are judged by mu. That measures progress where the rows have kinks.
    cdef bint is_kinked = program.kinks.count > 0 and program.row_term is None
    cdef Plan plan = Plan(program.A) if is_kinked and isinstance(program.A, SparseMatrix) else None
    cdef InteriorPoint interior = InteriorPoint(program, newton_system(program, plan))
    with nogil:
        interior.run(solution, monitor, beyond * monitor.tol)
    if solution.status == NUMERICAL and interior.best_error <= monitor.tol:
        solution.status = OPTIMAL
    if solution.status == OPTIMAL or solution.status == LIMIT:
        return solution
    feasible = find_feasible(program, monitor)
    if feasible.status == INFEASIBLE:
        return feasible
    if solution.status == INFEASIBLE:
        solution.status = NUMERICAL
    return solution


cdef Solution solve_stored(
    Program program, Monitor monitor, bint vertex, bint only_simplex, bint geometric=True
):
    """Presolve and geometric scaling nearly always help; where the answer fails its check, go without."""
    # A dense presolve mixes the equations, which would leave traces of bystanders in a certificate.
    cdef bint presolve = not is_full_network(program) and (
        isinstance(program.A, SparseMatrix) or not only_simplex
    )
    cdef Route route = follow(new_route(program, monitor, geometric, presolve), vertex, only_simplex)
    cdef bint was_presolved = route.presolved is not None
    route.clean_up()
    if not route.is_answered and was_presolved:
        route = follow(new_route(program, monitor, True, False), vertex, only_simplex)
    if not route.is_answered:
        route = new_route(program, monitor, False, False)
        route.verifier.doubts_units = True
        follow(route, vertex, only_simplex)
    cdef Solution solution = route.finish()
    if solution.status == UNBOUNDED and not route.is_feasible:
        return with_feasible_point(solution, program, monitor)
    return solution


cdef Route follow(Route route, bint vertex, bint only_simplex):
    if route.working.size == 0:
        route.judge(empty_solution(route.working))
    elif not only_simplex:
        route.run_cheapest(vertex)
    elif not route.run_simplex(None) and not route.is_answered:
        route.run_interior(None, vertex)
    return route


cdef Solution reconciled(Solution infeasible, Program program, Monitor monitor, bint vertex):
    """The answer once the row limits have given way by less than ``tol``, if that is all they need."""
    cdef Solution solution = infeasible
    cdef double violation = monitor.primal_residual, spent = 0.0, moved = 0.0, share
    for _ in range(MOST_RECONCILIATIONS):
        share = share_needed(program, solution.ray + program.columns, monitor.primal_residual, monitor.tol)
        spent += share
        if not spent <= 1.0:
            break
        program = with_matrix(program, program.A, True)
        moved += give_way(program, solution.ray + program.columns, share, monitor.tol)
        solution = solve_stored(program, monitor, vertex, False)
        if solution.status == OPTIMAL or solution.status == UNBOUNDED:
            monitor.primal_residual += moved
            return solution
        if solution.status != INFEASIBLE:
            break
    monitor.primal_residual = violation
    return infeasible


cdef Solution empty_solution(Program program):
    cdef Solution solution = new_solution(program)
    solution.status, solution.has_basis = OPTIMAL, True
    return solution


cdef Solution with_feasible_point(Solution unbounded, Program program, Monitor monitor):
    """A ray proves nothing if there is no point to start from: infeasible comes before unbounded."""
    cdef Solution feasible = solve_stored(without_objective(program), monitor, False, False)
    if feasible.status != OPTIMAL:
        return feasible
    copy(program.size, feasible.value, unbounded.value)
    return unbounded


cdef Program without_objective(Program program):
    return with_matrix(program, program.A, False)
