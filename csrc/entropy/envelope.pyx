"""The least total probability of the first k points of an order, for every k: one warm simplex sweep."""

from convexdet._core.base.arrays cimport array_data, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport OPTIMAL, RAISED, Status
from convexdet._core.lp.wide cimport Sifter, new_sifter
from convexdet._core.model.program cimport AT_LOWER, BASIC, Program

# The rows have entries of at most 1 and the costs are 0 or 1, so these are errors in a probability.
cdef double FEASIBILITY_SHARE = 1e-4, OPTIMALITY_SHARE = 1e-2  # of tol
cdef Py_ssize_t REACH = 2  # how far along the order an atom of the cheapest member usually moves in one step

cdef struct Order:
    Py_ssize_t count
    const Py_ssize_t* point
    Py_ssize_t* rank


def sweep_costs(Program program, points, least, Monitor monitor):
    """Add 1 to the cost of each of the ``points`` but the last in turn, and write the least objective.

    Returns how many were solved. The program's costs may be changed.
    """
    cdef Py_ssize_t k, count = len(points), solved = 0
    cdef Arena memory = Arena.__new__(Arena)
    cdef Order order = Order(
        count, <Py_ssize_t*>array_data(points, "ilq", sizeof(Py_ssize_t), count, False),
        memory.indices(program.columns),
    )
    cdef double* out = write_doubles(least, count - 1)
    cdef double moved = 0.0  # what the lower bounds that sifting takes out have added
    cdef Sifter sifter = new_sifter(program)
    sifter.simplex.feasibility_tol = FEASIBILITY_SHARE * monitor.tol
    sifter.simplex.optimality_tol = OPTIMALITY_SHARE * monitor.tol
    with nogil:
        for k in range(count):
            order.rank[order.point[k]] = k
        while solved < count - 1 and raise_cost(sifter, &order, order.point[solved], monitor) == OPTIMAL:
            moved += program.lower[order.point[solved]] - sifter.whole.lower[order.point[solved]]
            out[solved] = sifter.solution.objective + moved
            solved += 1
    return solved


cdef Status raise_cost(Sifter sifter, const Order* order, Py_ssize_t j, Monitor monitor) except RAISED nogil:
    """A column that rests on its lower bound stays there when it gets dearer, so the basis stays optimal."""
    cdef Py_ssize_t k = sifter.place[j]
    cdef double* cost = sifter.whole.cost
    cost[j] += 1.0
    if k >= 0:
        sifter.part.cost[k] = cost[j]
    if sifter.solution.has_basis:
        if k < 0 or sifter.solution.state[k] == AT_LOWER:
            sifter.solution.objective += sifter.whole.lower[j]
            return OPTIMAL
        admit_neighbours(sifter, order)
    return sifter.solve(monitor)


cdef void admit_neighbours(Sifter sifter, const Order* order) noexcept nogil:
    cdef Py_ssize_t k, near, rank
    for k in range(sifter.part.columns if sifter.part is not sifter.whole else 0):
        if sifter.solution.state[k] == BASIC:
            rank = order.rank[sifter.column[k]]
            for near in range(max(rank - REACH, 0), min(rank + REACH + 1, order.count)):
                sifter.admit(order.point[near])
