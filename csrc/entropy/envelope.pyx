"""The least total probability of the first k points of an order, for every k: one warm simplex sweep."""

from convexdet._core.base.arrays cimport array_data, write_doubles
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport OPTIMAL, RAISED, Status
from convexdet._core.model.program cimport AT_LOWER, Program, Solution, new_solution
from convexdet._core.simplex.solver cimport Simplex

# The rows have entries of at most 1 and the costs are 0 or 1, so these are errors in a probability.
cdef double FEASIBILITY_SHARE = 1e-4, OPTIMALITY_SHARE = 1e-2  # of tol


def sweep_costs(Program program, order, least, Monitor monitor):
    """Add 1 to the cost of each column of ``order`` in turn, and write the least objective to ``least``.

    Returns how many were solved. The program's costs are changed.
    """
    cdef Py_ssize_t count = len(order), solved
    cdef const Py_ssize_t* columns = <Py_ssize_t*>array_data(order, "ilq", sizeof(Py_ssize_t), count, False)
    cdef double* out = write_doubles(least, count)
    cdef Simplex simplex = Simplex(program)
    cdef Solution solution = new_solution(program)
    simplex.feasibility_tol = FEASIBILITY_SHARE * monitor.tol
    simplex.optimality_tol = OPTIMALITY_SHARE * monitor.tol
    with nogil:
        solved = 0
        while solved < count and raise_cost(simplex, solution, columns[solved], monitor) == OPTIMAL:
            out[solved] = solution.objective
            solved += 1
    return solved


cdef Status raise_cost(Simplex simplex, Solution solution, Py_ssize_t j, Monitor monitor) except RAISED nogil:
    """A column that rests on its lower bound stays there when it gets dearer, so the basis stays optimal."""
    cdef double* cost = simplex.program.cost
    cost[j] += 1.0
    if solution.has_basis and solution.state[j] == AT_LOWER:
        solution.objective += solution.value[j]
        return OPTIMAL
    return simplex.solve(solution, monitor)
