"""The fit on some of its rows, as a linear program with one equality for each coefficient.

A hinge is the largest u (r - position) over left <= u <= right. With G the whitened rows, the fit's dual is

    maximize (r - position)' u    subject to    G' u = 0,

and its multipliers are the step from the estimate, whose residuals are r, to the optimum. Where other rows
are frozen, u counts from the frozen slope, and the right side is minus the frozen sum. A minimax fit has one
more coefficient, the radius, whose cost is one.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport NUMERICAL, OPTIMAL
from convexdet._core.linalg.blas cimport gemv
from convexdet._core.linalg.cholesky cimport (
    cholesky,
    cholesky_solve,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.simd cimport Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, max_abs
from convexdet._core.lp.solve cimport solve_linear
from convexdet._core.model.program cimport new_program
from convexdet._core.polyhedral.design cimport Design
from convexdet._core.polyhedral.problem cimport Hinge, right_share, slope_at

# A step is right to rounding relative to its own length. After a long one, a short one sharpens the answer.
cdef int MOST_STEPS = 30
# That one sees distant residuals as lying this many errors away: only their signs matter, and their sizes
# would drown the others.
cdef double HORIZON = 1e6
cdef double SUM_NOISE = 1e-13  # of the frozen sum, relative to the largest slope


@cython.final
cdef class DualProgram:
    cdef Status solve(self, Monitor monitor) except RAISED:
        """Move the estimate to the optimum. The status is the dual's: UNBOUNDED if limits contradict."""
        cdef Solution solution
        cdef double error, last_error = INFINITY
        set_costs(self)
        for _ in range(MOST_STEPS):
            solution = solve_linear(self.program, monitor)
            if solution.status != OPTIMAL:
                return solution.status
            take_step(self, solution.dual + solution.columns)
            set_costs(self)
            error = largest_misfit(self, solution.value)
            if error == 0.0 or 0.5 * last_error < error < HORIZON * self.problem.rounding():
                return OPTIMAL  # no step removes the greater rounding of rows of high leverage
            last_error = error
            clip_costs(self, HORIZON * error)
        return NUMERICAL


cdef DualProgram new_dual(
    HingeProblem problem, const Py_ssize_t* rows, Py_ssize_t count, const double* multiplicity,
    bint others_frozen,
):
    """In a sample, each row stands for ``multiplicity`` of them; otherwise that is NULL."""
    cdef DualProgram dual = DualProgram.__new__(DualProgram)
    cdef Design design = problem.design
    cdef Py_ssize_t hinges = count * problem.hinge_count + design.extras
    cdef DenseMatrix G = new_dense(design.rank + problem.is_minimax, hinges)
    dual.problem, dual.program, dual.rows, dual.count = problem, new_program(G), rows, count
    dual.X = dual.program.memory.doubles(design.rank * count)
    dual.residual, dual.step = dual.program.memory.doubles(count), dual.program.memory.doubles(design.rank)
    with nogil:
        design.gather(rows, count, dual.X, count)
        fill_matrix(dual, design, G)
        set_bounds(dual, multiplicity, others_frozen)
        set_right_side(dual, design, others_frozen)
    if not (problem.has_estimate or problem.is_minimax or design.extras):
        start_from_least_squares(dual, G)
    problem.has_estimate = True
    return dual


cdef void fill_matrix(DualProgram dual, Design design, DenseMatrix G) noexcept nogil:
    cdef Py_ssize_t k, h, i, count = dual.count, hinges = dual.problem.hinge_count
    cdef double* line
    for k in range(design.rank):
        line = G.entries + k * G.columns
        for h in range(hinges):
            copy(count, dual.X + k * count, line + h * count)
        for i in range(design.extras):
            line[hinges * count + i] = design.extra[i * design.size + design.kept[k]]
    solve_upper_transposed_block(design.rank, G.columns, design.R, design.size, G.entries, G.columns)
    if dual.problem.is_minimax:
        line = G.entries + design.rank * G.columns
        for i in range(count):
            line[count + i] = 1.0 / weight_of(dual, i)
            line[i] = -line[count + i]


cdef inline double weight_of(DualProgram dual, Py_ssize_t i) noexcept nogil:
    return 1.0 if dual.problem.weights == NULL else dual.problem.weights[dual.rows[i]]


cdef void set_bounds(DualProgram dual, const double* multiplicity, bint others_frozen) noexcept nogil:
    cdef Py_ssize_t h, i, row, column = 0
    cdef double weight, frozen = 0.0
    cdef Hinge hinge
    for h in range(dual.problem.hinge_count):
        hinge = dual.problem.hinges[h]
        for i in range(dual.count):
            row = dual.rows[i]
            weight = weight_of(dual, i) * (1.0 if multiplicity == NULL else multiplicity[i])
            if others_frozen:
                frozen = slope_at(hinge, right_share(
                    hinge, dual.problem.frozen_residual[row], dual.problem.width * dual.problem.reach[row]
                ))
            dual.program.lower[column] = weight * (hinge.left - frozen)
            dual.program.upper[column] = weight * (hinge.right - frozen)
            column += 1
    for i in range(dual.problem.design.extras):
        hinge = dual.problem.extra_hinges[i]
        dual.program.lower[column + i], dual.program.upper[column + i] = hinge.left, hinge.right


cdef void set_right_side(DualProgram dual, Design design, bint others_frozen) noexcept nogil:
    cdef Py_ssize_t k, n = dual.program.columns
    cdef double* side = dual.program.lower + n
    cdef double noise = SUM_NOISE * max_abs(dual.count, dual.program.upper)
    clear(design.rank, side)
    if others_frozen:
        for k in range(design.rank):
            side[k] = -dual.problem.frozen_sum[design.kept[k]]
        solve_upper_transposed(design.rank, design.R, design.size, side)
        for k in range(design.rank):
            if fabs(side[k]) < noise:  # left in, it would pass for the size of u
                side[k] = 0.0
    if dual.problem.is_minimax:
        side[design.rank] = 1.0
    copy(dual.program.rows, side, dual.program.upper + n)


cdef int start_from_least_squares(DualProgram dual, DenseMatrix G) except -1:
    """It saves a third of the pivots."""
    cdef Py_ssize_t k, rank = G.rows, n = G.columns
    cdef double* gram = dual.program.memory.doubles(rank * rank)
    cdef double* multipliers = dual.program.memory.doubles(rank)
    set_costs(dual)
    for k in range(rank):
        gemv(rank - k, n, 1.0, G.entries + k * n, n, G.entries + k * n, gram + k * rank + k)
    gemv(rank, n, 1.0, G.entries, n, dual.program.cost, multipliers)
    if cholesky(rank, gram, rank):
        cholesky_solve(rank, gram, rank, multipliers)
        take_step(dual, multipliers)
    return 0


cdef void set_costs(DualProgram dual) noexcept:
    cdef HingeProblem problem = dual.problem
    cdef Design design = problem.design
    cdef Py_ssize_t h, i, count = dual.count
    cdef double* cost = dual.program.cost
    for i in range(count):
        dual.residual[i] = problem.y[dual.rows[i]]
    for i in range(design.rank):  # one by one, so that the intercept cancels first, and exactly
        axpy(count, -problem.coef[design.kept[i]], dual.X + i * count, dual.residual)
    for h in range(problem.hinge_count):
        for i in range(count):
            cost[h * count + i] = problem.hinges[h].position - dual.residual[i]
    for i in range(count if problem.is_minimax else 0):
        cost[i] -= problem.radius / weight_of(dual, i)
        cost[count + i] += problem.radius / weight_of(dual, i)
    cost += problem.hinge_count * count
    for i in range(design.extras):
        cost[i] = dot(design.size, design.extra + i * design.size, problem.coef)
        cost[i] += problem.extra_hinges[i].position
    clear_rounding(dual.program.columns, problem.rounding(), dual.program.cost)


cdef vectorized clear_rounding(Py_ssize_t size, double rounding, Target cost) noexcept nogil:
    """Rows that lie on the fit are then exact ties, which the simplex method need not put in order."""
    cdef Py_ssize_t j
    for j in range(size):
        cost[j] = cost[j] if fabs(cost[j]) > rounding else 0.0


cdef void take_step(DualProgram dual, const double* multipliers) noexcept:
    cdef Design design = dual.problem.design
    cdef Py_ssize_t k
    copy(design.rank, multipliers, dual.step)
    solve_upper(design.rank, design.R, design.size, dual.step)
    for k in range(design.rank):
        dual.problem.coef[design.kept[k]] -= dual.step[k]
    if dual.problem.is_minimax:
        dual.problem.radius -= multipliers[design.rank]


cdef double largest_misfit(DualProgram dual, const double* slope) noexcept:
    """The largest residual whose slope is not that of the side on which it lies."""
    cdef Program program = dual.program
    cdef Py_ssize_t j
    cdef double largest = 0.0
    for j in range(program.columns):
        if slope[j] != (program.lower[j] if program.cost[j] > 0.0 else program.upper[j]):
            largest = max(largest, fabs(program.cost[j]))
    return largest


cdef void clip_costs(DualProgram dual, double limit) noexcept:
    cdef Py_ssize_t j
    for j in range(dual.program.columns):
        dual.program.cost[j] = min(max(dual.program.cost[j], -limit), limit)
