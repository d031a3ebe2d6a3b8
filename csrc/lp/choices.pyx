"""Choices that change the work of a solve, and not its answer."""

from libc.math cimport INFINITY, isfinite

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport DenseMatrix, SparseMatrix, count_nonzeros, dense_copy, sparse_copy
from convexdet._core.model.program cimport with_matrix
from convexdet._core.systems.dense cimport DenseSystem
from convexdet._core.systems.iterative cimport IterativeSystem
from convexdet._core.systems.sparse cimport SparseSystem

# An entry held sparsely costs about as much as this many that vector instructions pass over.
cdef double SPARSE_ENTRY_COST = 8.0
cdef double SPARSE_SETUP_ENTRIES = 2000.0  # presolve and analysis, in dense entries
# The simplex method makes a few passes over the matrix for each line of the shorter side. The interior-point
# loop makes some 150 in all.
cdef Py_ssize_t SIMPLEX_SHORT_SIDE = 50
cdef double SIMPLEX_DENSE_ENTRIES = 8000.0  # near a square shape, the loop's factorizations weigh more
# In a dense matrix only the basis's kernel counts. It may reach this order, or share of the short side.
cdef double LEAST_BUDGET = 80.0, BUDGET_SHARE = 0.16
cdef Py_ssize_t FULL_KERNEL = 38  # one that is this large from the first pivots on makes the loop quicker
cdef double FULL_ENTRY_COST = 4.0  # the memory of a sparse entry and its copies, in dense entries
# A factor's cost per entry, from which conjugate gradients come first: that is some hundred of their steps.
cdef double ITERATIVE = 250.0
# Pivots that cost less than the iterations they spare: on a dense matrix, and by a sparse one's shape.
cdef Py_ssize_t DENSE_PIVOTS = 60
cdef double LEAST_PIVOTS = 30.0, PIVOTS_PER_WIDTH = 10.0, MOST_PIVOTS = 300.0

# Stakes on the simplex method, in its units of work for each unit of a plan's costs. A whole interior-point
# solve comes to about 2 for the factor and 14 for the solves.
# The bases of a network are nearly trees, so its pivots stay cheap however the factor fills in. Its stake is
# generous, since a try that stops just short of the end is all lost.
cdef double NETWORK_FACTOR_STAKE = 6.0, NETWORK_SOLVE_STAKE = 14.0
cdef double NETWORK_ENTRIES = 2.5  # per column
cdef double COSTLY_NETWORK = 60.0, WIDE_NETWORK = 15.0  # the factor's cost per entry; columns per row
cdef double FULL_NETWORK = 0.1, LEAST_NODES = 10.0  # arcs over nodes squared; it says little of few nodes
# Any other factor so costly that even a thinned one is dear gets a hedge, per entry.
cdef double COSTLY = 2e4, HEDGE = 1e3, MOST_HEDGE = 5e8  # in all it may take a few seconds
cdef double MOST_STAKE = 8e3  # per entry: this bounds the wait before a factor is refused as too large
# Many rows, few of them broken at first: most will never enter a pivot.
cdef double TALL = 0.8, NEAR_SHARE = 0.15, NEAR_STAKE = 24.0
cdef double MOST_NEAR_STAKE = 500.0  # per entry: conjugate gradients never pay for a large factor's solves
# Long columns with a cheap factor overlap in a simple pattern, as shifts do, and their bases stay sparse.
cdef double LONG_COLUMNS = 9.0, LONG_TALL = 1.5, CHEAP = 40.0  # entries and rows per column; cost per entry
cdef double LONG_FACTOR_STAKE = 1.1, LONG_SOLVE_STAKE = 8.0


cdef Program in_best_storage(Program program):
    """A dense matrix that is mostly zeros becomes a sparse one."""
    cdef double spare = <double>program.rows * program.columns - SPARSE_SETUP_ENTRIES
    if spare > 0.0 and isinstance(program.A, DenseMatrix):
        if SPARSE_ENTRY_COST * count_nonzeros(<DenseMatrix>program.A) < spare:
            return in_sparse_storage(program)
    return program


cdef Program for_one_solve(Program program):
    """As ``in_best_storage``. A small matrix becomes dense, unless it suits presolve."""
    if <double>program.rows * program.columns > SPARSE_SETUP_ENTRIES:
        return in_best_storage(program)
    if isinstance(program.A, DenseMatrix):
        return in_sparse_storage(program) if is_mostly_bounds(program) else program
    cdef Program dense = with_matrix(program, dense_copy(<SparseMatrix?>program.A), True)
    return program if is_mostly_bounds(dense) else dense


cdef Program in_sparse_storage(Program program):
    return with_matrix(program, sparse_copy(<DenseMatrix>program.A), True)


cdef Program dense_if_full(Program program):
    """A sparse matrix that is so full that a dense one takes no more memory becomes one."""
    if FULL_ENTRY_COST * (<SparseMatrix?>program.A).nonzeros < <double>program.rows * program.columns:
        return program
    return with_matrix(program, dense_copy(<SparseMatrix>program.A), True)


cdef bint is_mostly_bounds(Program program) noexcept:
    """Whether half the rows of a small dense program have one entry or none, which suits presolve."""
    cdef const double* entries = (<DenseMatrix>program.A).entries
    cdef Py_ssize_t i, j, count, long_rows = 0
    for i in range(program.rows):
        j = count = 0
        while j < program.columns and count < 2:
            count += entries[i * program.columns + j] != 0.0
            j += 1
        long_rows += count == 2
    return 2 * long_rows <= program.rows


cdef bint suits_simplex(Program program) noexcept:
    if isinstance(program.A, DenseMatrix):
        if program.rows >= 2 * program.columns and least_kernel(program) >= FULL_KERNEL:
            return False
        if <double>program.rows * program.columns <= SIMPLEX_DENSE_ENTRIES:
            return True
    return min(program.rows, program.columns) <= SIMPLEX_SHORT_SIDE or is_full_network(program)


cdef bint is_full_network(Program program) noexcept:
    """Whether its arcs join a good share of all pairs of nodes, as in a transport problem.

    Presolve then finds nothing, and a factor would be dense.
    """
    return (
        isinstance(program.A, SparseMatrix) and program.columns >= FULL_NETWORK * program.rows * program.rows
        and (<SparseMatrix>program.A).nonzeros <= NETWORK_ENTRIES * program.columns
        and program.rows >= LEAST_NODES
    )


cdef Py_ssize_t kernel_budget(Program program) noexcept:
    """The order up to which a dense kernel may grow before pivots give way to the loop; zero for no try.

    Where few columns are used, or few rows bind, it stays small.
    """
    if least_kernel(program) >= FULL_KERNEL:
        return 0
    return <Py_ssize_t>max(LEAST_BUDGET, BUDGET_SHARE * min(program.rows, program.columns))


cdef Py_ssize_t least_kernel(Program program) noexcept:
    """Every equation joins the kernel, and so does every free column."""
    cdef Py_ssize_t j, equations = 0, free = 0
    for j in range(program.columns):
        free += program.lower[j] == -INFINITY and program.upper[j] == INFINITY
    for j in range(program.columns, program.size):
        equations += program.lower[j] == program.upper[j]
    return max(equations, free)


cdef Py_ssize_t cheap_pivots(Program program) noexcept:
    """About how many cost as much as the loop's last iterations. A wide program has a small basis."""
    if isinstance(program.A, DenseMatrix):
        return DENSE_PIVOTS
    cdef double width = <double>program.columns / max(program.rows, 1)
    return <Py_ssize_t>min(LEAST_PIVOTS + PIVOTS_PER_WIDTH * width, MOST_PIVOTS)


cdef double simplex_budget(Program program, Plan plan) except -1:
    """The work to stake on the simplex method before factoring, which on some programs is far slower."""
    cdef double nonzeros = (<SparseMatrix>program.A).nonzeros, entries = nonzeros + program.size
    cdef double costliness = plan.factor_cost / entries
    cdef double network = NETWORK_FACTOR_STAKE * plan.factor_cost + NETWORK_SOLVE_STAKE * plan.solve_cost
    if nonzeros <= NETWORK_ENTRIES * program.columns and (
        costliness >= COSTLY_NETWORK or program.columns >= WIDE_NETWORK * program.rows
    ):
        return min(network, MOST_STAKE * entries)
    if costliness >= COSTLY:
        return min(HEDGE * entries, MOST_HEDGE)
    if program.rows >= TALL * program.columns and count_misplaced(program) <= NEAR_SHARE * program.rows:
        return min(NEAR_STAKE * plan.solve_cost, MOST_NEAR_STAKE * entries)
    if nonzeros >= LONG_COLUMNS * program.columns and program.rows <= LONG_TALL * program.columns:
        if costliness <= CHEAP:
            return LONG_FACTOR_STAKE * plan.factor_cost + LONG_SOLVE_STAKE * plan.solve_cost
    return 0.0


cdef Py_ssize_t count_misplaced(Program program) except -1:
    """With each column at the bound that its cost prefers: the columns without one, and the rows broken."""
    cdef Arena scratch = Arena.__new__(Arena)
    cdef double* value = scratch.doubles(program.size)
    cdef Py_ssize_t j, count = 0
    for j in range(program.columns):
        value[j] = program.upper[j] if program.cost[j] < 0.0 else program.lower[j]
        if not isfinite(value[j]):
            value[j], count = 0.0, count + 1
    program.A.multiply(value, value + program.columns)
    for j in range(program.columns, program.size):
        count += not program.lower[j] <= value[j] <= program.upper[j]
    return count


cdef NewtonSystem newton_system(Program program, Plan plan=None):
    if isinstance(program.A, DenseMatrix):
        return DenseSystem(program)
    cdef SparseMatrix A = <SparseMatrix?>program.A
    if plan is not None:
        plan.dissect()
        if plan.factor_cost >= ITERATIVE * (A.nonzeros + program.size):
            return IterativeSystem(A, plan)
    return SparseSystem(A, plan)
