"""The fit on some of its rows, as a linear program with one equality for each coefficient.

A hinge is the largest u (r - position) over left <= u <= right. With G the whitened rows, the fit's dual is

    maximize (r - position)' u    subject to    G' u = 0,

and its multipliers are the step from the estimate, whose residuals are r, to the optimum. Where other rows
are frozen, u counts from the frozen slope, and the right side is minus the frozen sum. A minimax fit has one
more coefficient, the radius, whose cost is one.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, UNBOUNDED
from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport (
    cholesky,
    cholesky_solve,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.simd cimport Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport (
    axpy,
    clear,
    clip,
    copy,
    dot,
    max_abs,
    power_of_two,
    scale,
    sum_abs,
)
from convexdet._core.lp.solve cimport solve_linear
from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, new_program, new_solution
from convexdet._core.polyhedral.problem cimport Hinge, right_share, slope_at
from convexdet._core.polyhedral.whitening cimport Whitening
from convexdet._core.simplex.solver cimport Simplex

# A step is right to rounding relative to its own length. After a long one, a short one sharpens the answer.
cdef int MOST_STEPS = 30
# That one sees distant residuals as lying this many errors away: only their signs matter, and their sizes
# would drown the others.
cdef double HORIZON = 1e6
cdef double SUM_NOISE = 1e-13  # of the frozen sum, relative to the largest slope
cdef double BALANCED = 1e-9  # of the least range of a slope: a smaller error in G' u changes no decision
cdef Py_ssize_t MOST_PIVOTED = 60  # coefficients; for more, interior points find a first basis sooner


@cython.final
cdef class DualProgram:
    cdef void inherit(self, DualProgram earlier) noexcept:
        """Start from the basis of a program on the first of these rows."""
        cdef Py_ssize_t h, i, j, hinges = self.problem.hinge_count
        cdef const signed char* old = earlier.solution.state
        cdef signed char* state = self.solution.state
        for h in range(hinges):
            for i in range(self.count):
                j = h * self.count + i
                state[j] = old[h * earlier.count + i] if i < earlier.count else preferred(self.program, j)
        for j in range(self.program.size - hinges * self.count):
            state[hinges * self.count + j] = old[hinges * earlier.count + j]
        self.solution.has_basis = earlier.solution.has_basis

    cdef Status solve(self, Monitor monitor) except RAISED:
        """Move the estimate to the optimum. The status is the fit's: UNBOUNDED if too much is frozen."""
        cdef double unit, error, last_error = INFINITY
        for _ in range(MOST_STEPS):
            unit = power_of_two(sum_abs(self.program.columns, self.program.cost) / self.program.columns)
            scale(self.program.columns, 1.0 / unit, self.program.cost)
            if optimize(self, monitor) != OPTIMAL:
                return mirrored(self.solution.status)
            take_step(self, unit, self.solution.dual + self.program.columns)
            error = self.misfit = largest_misfit(self.program, self.solution.value)
            if error == 0.0 or 0.5 * last_error < error < HORIZON * self.problem.rounding():
                return OPTIMAL  # no step removes the greater rounding of rows of high leverage
            last_error = error
            clip_costs(self, HORIZON * error)
        return NUMERICAL

    cdef int report(self, Monitor monitor) except -1:
        """The fit's gap and residuals, in the caller's units."""
        cdef Program program = self.program
        cdef Py_ssize_t j, first_extra = self.problem.hinge_count * self.count
        cdef double* slope = self.solution.value
        cdef double bound, unit
        clip(program.columns, program.lower, program.upper, slope)
        monitor.gap = monitor.primal_residual = 0.0
        for j in range(program.columns if self.misfit else 0):
            bound = program.lower[j] if program.cost[j] > 0.0 else program.upper[j]
            if fabs(bound) < INFINITY:
                monitor.gap += self.slope_unit * program.cost[j] * (slope[j] - bound)
            elif j >= first_extra or not self.problem.is_minimax:
                unit = 1.0 if j < first_extra else self.problem.whitening.extra_unit[j - first_extra]
                monitor.primal_residual = larger(monitor.primal_residual, unit * fabs(program.cost[j]))
        monitor.dual_residual = largest_gradient(self, slope)
        return 0


cdef Status optimize(DualProgram dual, Monitor monitor) except RAISED:
    """Whitened rows of like weight are scaled as the simplex method wants. Others need the general route."""
    cdef Solution solution = dual.solution
    cdef Simplex simplex
    if solution.has_basis or dual.program.rows <= MOST_PIVOTED:
        simplex = Simplex(dual.program)
        with nogil:
            simplex.solve(solution, monitor)
        if solution.status == OPTIMAL and is_balanced(dual.program, simplex.vertex.primal_infeasibility()):
            return OPTIMAL
        if solution.status == LIMIT or solution.status == INFEASIBLE and dual.others_frozen:
            return solution.status  # more rows will be released, so this needs no proof
    dual.solution = solve_linear(dual.program, monitor, True, False)
    return dual.solution.status


cdef inline Status mirrored(Status of_dual) noexcept:
    return INFEASIBLE if of_dual == UNBOUNDED else UNBOUNDED if of_dual == INFEASIBLE else of_dual


cdef bint is_balanced(Program program, double breach) noexcept:
    """Whether slopes that pass their bounds by ``breach`` may count as within them."""
    if breach <= 0.0:
        return True
    cdef Py_ssize_t j
    cdef double least = 1.0
    for j in range(program.columns):
        least = smaller(least, program.upper[j] - program.lower[j])
    breach *= max_abs(program.rows * program.columns, (<DenseMatrix>program.A).entries)
    return breach <= BALANCED * least


cdef inline signed char preferred(Program program, Py_ssize_t j) noexcept:
    """The finite bound at which a variable costs less."""
    if program.upper[j] == INFINITY or program.cost[j] > 0.0 and program.lower[j] > -INFINITY:
        return AT_LOWER
    return AT_UPPER


cdef DualProgram new_dual(
    HingeProblem problem, const Py_ssize_t* rows, Py_ssize_t count, const double* multiplicity,
    bint others_frozen,
):
    """In a sample, each row stands for ``multiplicity`` of them; otherwise that is NULL."""
    cdef DualProgram dual = DualProgram.__new__(DualProgram)
    cdef Whitening whitening = problem.whitening
    cdef Py_ssize_t rank = whitening.rank, hinges = count * problem.hinge_count + whitening.extras
    cdef DenseMatrix G = new_dense(rank + problem.is_minimax, hinges)
    dual.problem, dual.program, dual.rows, dual.count = problem, new_program(G), rows, count
    dual.solution, dual.others_frozen, dual.misfit = new_solution(dual.program), others_frozen, INFINITY
    dual.X = dual.program.memory.doubles(rank * count)
    dual.residual, dual.step = dual.program.memory.doubles(count), dual.program.memory.doubles(whitening.size)
    with nogil:
        whitening.gather(rows, count, dual.X)
        fill_matrix(dual, whitening, G)
        set_bounds(dual, multiplicity)
        set_right_side(dual, whitening)
    set_costs(dual)
    if not (problem.has_estimate or problem.is_minimax or whitening.extras):
        start_from_least_squares(dual, G)
    problem.has_estimate = True
    return dual


cdef void fill_matrix(DualProgram dual, Whitening whitening, DenseMatrix G) noexcept nogil:
    cdef Py_ssize_t k, h, i, count = dual.count, hinges = dual.problem.hinge_count, n = G.columns
    cdef Py_ssize_t last = (hinges - 1) * count  # the last hinge's columns, which the extra ones follow
    cdef double* line
    for k in range(whitening.rank):
        line = G.entries + k * n + last
        copy(count, dual.X + k * count, line)
        for i in range(whitening.extras):
            line[count + i] = whitening.extra[i * whitening.size + whitening.kept[k]]
    solve_upper_transposed_block(whitening.rank, n - last, whitening.R, whitening.size, G.entries + last, n)
    for k in range(whitening.rank):
        for h in range(hinges - 1):
            copy(count, G.entries + k * n + last, G.entries + k * n + h * count)
    if dual.problem.is_minimax:
        line, dual.weight_unit = G.entries + whitening.rank * n, power_of_two(weight_of(dual, count // 2))
        for i in range(count):
            line[count + i] = dual.weight_unit / weight_of(dual, i)
            line[i] = -line[count + i]


cdef inline double weight_of(DualProgram dual, Py_ssize_t i) noexcept nogil:
    return 1.0 if dual.problem.weights == NULL else dual.problem.weights[dual.rows[i]]


cdef void set_bounds(DualProgram dual, const double* multiplicity) noexcept nogil:
    cdef Py_ssize_t h, i, row, column = 0
    cdef double weight, frozen = 0.0
    cdef Hinge hinge
    for h in range(dual.problem.hinge_count):
        hinge = dual.problem.hinges[h]
        for i in range(dual.count):
            row = dual.rows[i]
            weight = weight_of(dual, i) * (1.0 if multiplicity == NULL else multiplicity[i])
            if dual.others_frozen:
                frozen = slope_at(hinge, right_share(
                    hinge, dual.problem.frozen_residual[row], dual.problem.width * dual.problem.reach[row]
                ))
            dual.program.lower[column] = weight * (hinge.left - frozen)
            dual.program.upper[column] = weight * (hinge.right - frozen)
            column += 1
    for i in range(dual.problem.whitening.extras):
        hinge = dual.problem.extra_hinges[i]
        dual.program.lower[column + i], dual.program.upper[column + i] = hinge.left, hinge.right
    scale_bounds(dual, dual.program.columns, dual.program.lower, dual.program.upper)


cdef void scale_bounds(DualProgram dual, Py_ssize_t size, double* lower, double* upper) noexcept nogil:
    """Make the finite ranges about one."""
    cdef Py_ssize_t j, finite = 0
    cdef double ranges = 0.0
    for j in range(size):
        if upper[j] - lower[j] < INFINITY:
            ranges, finite = ranges + (upper[j] - lower[j]), finite + 1
    dual.slope_unit = power_of_two(ranges / finite) if finite else dual.weight_unit or 1.0
    scale(size, 1.0 / dual.slope_unit, lower)
    scale(size, 1.0 / dual.slope_unit, upper)


cdef void set_right_side(DualProgram dual, Whitening whitening) noexcept nogil:
    cdef Py_ssize_t k, n = dual.program.columns
    cdef double* side = dual.program.lower + n
    cdef double noise = SUM_NOISE * max_abs(dual.count, dual.program.upper)
    clear(whitening.rank, side)
    if dual.others_frozen:
        for k in range(whitening.rank):
            side[k] = -dual.problem.frozen_sum[whitening.kept[k]] / dual.slope_unit
        solve_upper_transposed(whitening.rank, whitening.R, whitening.size, side)
        for k in range(whitening.rank):
            if fabs(side[k]) < noise:  # left in, it would pass for the size of u
                side[k] = 0.0
    if dual.problem.is_minimax:
        side[whitening.rank] = dual.weight_unit / dual.slope_unit
    copy(dual.program.rows, side, dual.program.upper + n)


cdef int start_from_least_squares(DualProgram dual, DenseMatrix G) except -1:
    """It saves a third of the pivots."""
    cdef Py_ssize_t k, rank = G.rows, n = G.columns
    cdef double* gram = dual.program.memory.doubles(rank * rank)
    cdef double* multipliers = dual.program.memory.doubles(rank)
    for k in range(rank):
        gemv(rank - k, n, 1.0, G.entries + k * n, n, G.entries + k * n, gram + k * rank + k)
    gemv(rank, n, 1.0, G.entries, n, dual.program.cost, multipliers)
    if cholesky(rank, gram, rank):
        cholesky_solve(rank, gram, rank, multipliers)
        take_step(dual, 1.0, multipliers)
    return 0


cdef void set_costs(DualProgram dual) noexcept:
    cdef HingeProblem problem = dual.problem
    cdef Whitening whitening = problem.whitening
    cdef Py_ssize_t h, i, count = dual.count
    cdef double* cost = dual.program.cost
    for i in range(count):
        dual.residual[i] = problem.y[dual.rows[i]]
    for i in range(whitening.rank):  # one by one, so that the intercept cancels first, and exactly
        axpy(count, -problem.coef[whitening.kept[i]], dual.X + i * count, dual.residual)
    for h in range(problem.hinge_count):
        for i in range(count):
            cost[h * count + i] = problem.hinges[h].position - dual.residual[i]
    for i in range(count if problem.is_minimax else 0):
        cost[i] -= problem.radius / weight_of(dual, i)
        cost[count + i] += problem.radius / weight_of(dual, i)
    cost += problem.hinge_count * count
    for i in range(whitening.extras):
        cost[i] = dot(whitening.size, whitening.extra + i * whitening.size, problem.coef)
        cost[i] += problem.extra_hinges[i].position
    clear_rounding(dual.program.columns, problem.rounding(), dual.program.cost)


cdef vectorized clear_rounding(Py_ssize_t size, double rounding, Target cost) noexcept nogil:
    """Rows that lie on the fit are then exact ties, which the simplex method need not put in order."""
    cdef Py_ssize_t j
    for j in range(size):
        cost[j] = cost[j] if fabs(cost[j]) > rounding else 0.0


cdef void take_step(DualProgram dual, double unit, const double* multipliers) noexcept:
    cdef Whitening whitening = dual.problem.whitening
    cdef Py_ssize_t k
    copy(whitening.rank, multipliers, dual.step)
    solve_upper(whitening.rank, whitening.R, whitening.size, dual.step)
    for k in range(whitening.rank):
        dual.problem.coef[whitening.kept[k]] -= unit * dual.step[k]
    if dual.problem.is_minimax:
        dual.problem.radius -= unit * dual.weight_unit * multipliers[whitening.rank]
    set_costs(dual)


cdef double largest_misfit(Program program, const double* slope) noexcept:
    cdef Py_ssize_t j
    cdef double largest = 0.0
    for j in range(program.columns):
        if slope[j] != (program.lower[j] if program.cost[j] > 0.0 else program.upper[j]):
            largest = max(largest, fabs(program.cost[j]))
    return largest


cdef double largest_gradient(DualProgram dual, const double* slope) except -1:
    """Of what the slopes leave unbalanced, in the coefficients as they were given."""
    cdef Whitening whitening = dual.problem.whitening
    cdef Py_ssize_t k, j, h, count = dual.count, size = whitening.size, hinges = dual.problem.hinge_count
    cdef double* gradient = dual.step
    clear(size, gradient)
    gemv_transposed(whitening.extras, size, 1.0, whitening.extra, size, slope + hinges * count, gradient)
    cdef double* kept = dual.program.memory.doubles(size)
    for k in range(whitening.rank):
        j = whitening.kept[k]
        for h in range(hinges):
            gradient[j] += dot(count, dual.X + k * count, slope + h * count)
        kept[j] = dual.slope_unit * gradient[j] + (dual.problem.frozen_sum[j] if dual.others_frozen else 0.0)
    if whitening.design.anchor >= 0:
        axpy(size, kept[whitening.design.anchor], whitening.design.center, kept)
    return max_abs(size, kept)


cdef void clip_costs(DualProgram dual, double limit) noexcept:
    cdef Py_ssize_t j
    for j in range(dual.program.columns):
        dual.program.cost[j] = min(max(dual.program.cost[j], -limit), limit)
