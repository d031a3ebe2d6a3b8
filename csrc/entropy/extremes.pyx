"""The cheapest distribution under a few limits on expectations, alone or within a band around the CDF.

``program`` is what `plain_program` states, and the costs are at most 1 in size. Each method proves its answer
by the multipliers of the limits. Otherwise it returns None, and leaves the set to the general solver.
"""

from libc.math cimport fabs

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport OPTIMAL, RAISED, Status
from convexdet._core.entropy.bands cimport CdfBand, fill_cheapest, read_band
from convexdet._core.linalg.blas cimport gemv_transposed
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, fill, minimum, scale, sum_abs, total
from convexdet._core.lp.wide cimport Sifter, new_sifter
from convexdet._core.model.program cimport BASIC, Program, Solution, new_program, new_solution, with_matrix
from convexdet._core.simplex.solver cimport Simplex

from numpy import zeros

cdef double TOL = 1e-13  # near the rounding of sums whose terms are at most 1
cdef double GAP = 10 * TOL  # so that the simplex method takes up every vertex that joins
cdef double DEAREST = 1e3  # larger multipliers would magnify that tolerance; a mixture pays this for a miss
cdef Py_ssize_t PLACES_PER_ROW = 4, SPARE_PLACES = 8  # for the vertices of a mixture
cdef Py_ssize_t ROUNDS_PER_SQUARED_ROW = 20  # several times what is usual


def cheapest_of_all(Program program not None, cost, Monitor monitor not None):
    """By the simplex method, on a few points at a time."""
    cdef Program priced = with_matrix(program, program.A, False)
    cdef Py_ssize_t k, n = program.columns
    copy(n, read_doubles(cost, n), priced.cost)
    cdef Sifter sifter = new_sifter(priced)
    cdef const double* y = sifter.solution.dual + sifter.part.columns
    cdef Status status
    sifter.simplex.feasibility_tol = sifter.simplex.optimality_tol = TOL
    with nogil:
        status = sifter.solve(monitor)
    if status != OPTIMAL:
        return None
    p = zeros(n)
    cdef double* mass = write_doubles(p, n)
    for k in range(sifter.part.columns):
        mass[sifter.column[k]] = max(sifter.solution.value[k], 0.0)
    reduce_costs(program, priced.cost, y, sifter.reduced_cost)
    return p if is_proved(program, priced.cost, mass, y, minimum(n, sifter.reduced_cost), monitor) else None


def cheapest_mixture(Program program not None, limits, cost, Monitor monitor not None):
    """By Dantzig and Wolfe's decomposition.

    A small program weighs the band's vertices found so far, and the cheapest at its prices joins them.
    """
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t k, n = program.columns, rows = program.rows
    cdef CdfBand band = read_band(limits, memory)
    cdef Mixture mixture = Mixture(
        &band, read_doubles(cost, n), PLACES_PER_ROW * rows + SPARE_PLACES, NULL, memory.doubles(n),
        memory.doubles(n), 0.0,
    )
    mixture.finders = memory.doubles(mixture.places * rows)
    cdef Simplex simplex = Simplex(weighing(program, mixture.places))
    cdef Solution solution = new_solution(simplex.program)
    cdef Status status
    simplex.feasibility_tol = simplex.optimality_tol = TOL
    with nogil:
        status = gather_vertices(&mixture, program, simplex, solution, monitor)
    if status != OPTIMAL:
        return None
    p = zeros(n)
    cdef double* mass = write_doubles(p, n)
    cdef double least = mixture.least
    for k in range(mixture.places):
        if solution.value[k] > 0.0:
            find_vertex(&mixture, program, mixture.finders + k * rows)
            axpy(n, solution.value[k], mixture.vertex, mass)
    cdef const double* y = solution.dual + solution.columns
    return p if is_proved(program, mixture.cost, mass, y, least, monitor) else None


cdef struct Mixture:
    const CdfBand* band
    const double* cost
    Py_ssize_t places
    double* finders  # a vertex is remembered by the multipliers that find it, which take less memory
    double* price  # of the last search,
    double* vertex  # its answer,
    double least  # and that answer's price


cdef Program weighing(Program program, Py_ssize_t places):
    """Empty places, and then a column for missing each limit."""
    cdef Py_ssize_t r, rows = program.rows, columns = places + 2 * rows
    cdef DenseMatrix A = new_dense(rows, columns)
    cdef Program small = new_program(A)
    for r in range(rows):
        A.entries[r * columns + places + r], A.entries[r * columns + places + rows + r] = 1.0, -1.0
    fill(2 * rows, DEAREST, small.cost + places)
    clear(columns, small.lower)
    copy(rows, program.lower + program.columns, small.lower + columns)
    copy(rows, program.upper + program.columns, small.upper + columns)
    return small


cdef Status gather_vertices(
    Mixture* mixture, Program program, Simplex simplex, Solution solution, Monitor monitor
) except RAISED nogil:
    """Each takes the place of the oldest outside the basis, which leaves the basis's factors as they are."""
    cdef Py_ssize_t r, place = 0, n = program.columns, rows = program.rows
    cdef const double* functions = (<DenseMatrix>program.A).entries
    cdef const double* y = solution.dual + solution.columns
    cdef double* entries = (<DenseMatrix>simplex.program.A).entries
    for _ in range(ROUNDS_PER_SQUARED_ROW * rows * rows):
        find_vertex(mixture, program, y)
        if solution.has_basis and mixture.least >= -GAP:
            break
        while solution.has_basis and solution.state[place] == BASIC:
            place = (place + 1) % mixture.places
        copy(rows, y, mixture.finders + place * rows)
        simplex.program.cost[place] = dot(n, mixture.cost, mixture.vertex)
        for r in range(rows):
            entries[r * solution.columns + place] = dot(n, functions + r * n, mixture.vertex)
        place = (place + 1) % mixture.places
        if simplex.solve(solution, monitor) != OPTIMAL:
            break
    return solution.status


cdef void find_vertex(Mixture* mixture, Program program, const double* y) noexcept nogil:
    reduce_costs(program, mixture.cost, y, mixture.price)
    fill_cheapest(mixture.band, mixture.price, mixture.vertex)
    mixture.least = dot(program.columns, mixture.price, mixture.vertex)


cdef void reduce_costs(Program program, const double* cost, const double* y, double* out) noexcept nogil:
    cdef Py_ssize_t n = program.columns
    copy(n, cost, out)
    gemv_transposed(program.rows, n, -1.0, (<DenseMatrix>program.A).entries, n, y, out)


cdef bint is_proved(
    Program program, const double* cost, double* mass, const double* y, double least, Monitor monitor
) noexcept:
    """Scale the masses to sum to 1, and check them. ``least`` is the least reduced cost of any candidate."""
    cdef Py_ssize_t r, n = program.columns
    cdef const double* lower = program.lower + n
    cdef const double* upper = program.upper + n
    cdef double mean, miss = 0.0, weight = sum_abs(program.rows, y)
    scale(n, 1.0 / total(n, mass), mass)
    cdef double gap = dot(n, cost, mass) - least
    for r in range(program.rows):
        mean = dot(n, (<DenseMatrix>program.A).entries + r * n, mass)
        miss = max(miss, lower[r] - mean, mean - upper[r])
        gap -= y[r] * (max(lower[r], -1.0) if y[r] > 0.0 else min(upper[r], 1.0))
    monitor.gap, monitor.primal_residual, monitor.dual_residual = fabs(gap), miss, 0.0
    return miss <= GAP and weight < DEAREST and gap <= GAP * (2.0 + weight)
