"""The Newton system of a sparse matrix whose factor is costly, by conjugate gradients.

Let L have for columns the lines that the plan eliminates first, and let W be the inverse of their diagonal.
With sign +1 if those are A's columns and -1 if they are its rows, the normal equations are

    N x = L W r - sign s,      u = sign W (r - L' x),

where r and u are the lines' part of a vector, and s and x the nodes'. The preconditioner is N's diagonal
while that is cheapest, then a thinned factor, kept about as costly as the steps that it leaves. Once
the two cost nearly as much as the whole factor, that takes over. All of this is decided by counts.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, log2, sqrt

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.base.memory cimport require_memory
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, max_abs, multiply_entries, scale
from convexdet._core.systems.normal cimport normal_matrix

# A rough solve leaves this relative error in a typical product of a slack and its multiplier.
cdef double ROUGHNESS = 5e-3
cdef double GOAL_SHARE = 0.9  # the rest is for the drift of the updated residual
cdef double FEW_STEPS = 150.0  # no thinned factor makes an iteration cheaper than these
cdef double DIAGONAL_GROWTH = 2.0  # of the steps with the diagonal, from one iteration to the next
cdef double FAIR_STEPPING = 0.5  # the cost of the steps that an untried factor will leave, over its own
cdef double CORRECTOR_STEPS = 4.0, LEAST_SOLVES = 5.0  # a corrector starts close to its solution
# Each unit of richness multiplies a thinned factor's breadth and its prominence by these.
cdef double BROADENING = 1.1, DEEPENING = 0.5, FIRST_PROMINENCE = 0.5
# Richness rises by RESPONSE for each doubling of the steps' cost beyond BALANCE times the factor's.
cdef double RESPONSE = 0.7, BALANCE = 1.4, MOST_RISE = 2.0
cdef double SPARE_STEPS = 200.0, PATIENCE = 2.0  # an iteration stops at these and so many factors' worth
cdef int CAREFUL_SHORTFALLS = 2, MOST_SHORTFALLS = 3  # one may be the diagonal's; more hint at rounding
cdef double SIGNAL_COST = 1e8  # between looks for Ctrl-C
cdef double TAKEOVER = 0.5  # of an iteration's cost with the whole factor, which threads share better


@cython.final
cdef class IterativeSystem(NewtonSystem):
    def __init__(self, SparseMatrix A, Plan plan):
        cdef Arena memory = Arena.__new__(Arena)
        self.memory, self.A, self.plan, self.by_columns = memory, A, plan, plan.opening.first == 0
        self.is_rough = True
        if self.by_columns:
            self.normal, self.first_node = normal_matrix(&A.by_column, A.rows), A.columns
        else:
            self.normal, self.first_line = normal_matrix(&A.by_row, A.columns), A.columns
        cdef Py_ssize_t size = self.normal.size
        self.residual, self.search = memory.doubles(size), memory.doubles(size)
        self.image, self.line_work = memory.doubles(size), memory.doubles(self.normal.lines.count)
        self.last, self.last_image = memory.doubles(size), memory.doubles(size)

    cdef int factor(self, const double* diagonal) except -1 nogil:
        if self.is_rough:
            self.normal.load(diagonal + self.first_line, diagonal + self.first_node)
            clear(self.normal.size, self.last)
            with gil:
                self.adapt()
        return 0 if self.is_rough else self.direct.factor(diagonal)

    cdef int adapt(self) except -1:
        """Choose the preconditioner by what the last iteration cost, and build it."""
        if self.interruption is not None:
            raise self.interruption
        cdef double thinned_cost = self.review(), least_cost = min(self.diagonal_cost, thinned_cost)
        if least_cost > TAKEOVER * self.plan.iteration_cost() or self.shortfalls > MOST_SHORTFALLS:
            self.normal = None
            self.direct = SparseSystem(self.A, self.plan)
            self.is_rough, self.solves_per_factor = False, self.direct.solves_per_factor
            return 0
        cdef NormalMatrix normal = self.normal
        if normal.factors is not None or self.diagonal_cost > max(thinned_cost, FEW_STEPS * normal.step_cost):
            if normal.factors is None:  # thinned factors may lead to the whole one, and only after minutes
                require_memory(8.0 * self.plan.tree.entries, "the sparse factor")
            normal.thin(
                BROADENING ** self.richness, FIRST_PROMINENCE * DEEPENING ** self.richness,
                self.shortfalls >= CAREFUL_SHORTFALLS, self.diagonal_cost / (1.0 + FAIR_STEPPING),
            )
        cdef double steps_per_factor = normal.build_cost / normal.step_cost
        self.most_steps = <Py_ssize_t>(SPARE_STEPS + PATIENCE * steps_per_factor)
        self.solves_per_factor = LEAST_SOLVES
        if normal.factors is not None:
            self.solves_per_factor += steps_per_factor / CORRECTOR_STEPS
        return 0

    cdef double review(self) noexcept:
        """Learn from the last iteration's steps. Returns the likely cost of one with a thinned factor."""
        cdef double stepping = self.steps * self.normal.step_cost, building = self.normal.build_cost
        cdef double next_stepping = FAIR_STEPPING * building
        if self.normal.factors is None:
            self.diagonal_cost = INFINITY if self.fell_short else stepping
        else:
            # A richer factor trades steps for building, and their product stays about the same.
            next_stepping = min(stepping, sqrt(stepping * building))
            self.richness += min(RESPONSE * log2(max(stepping / (BALANCE * building), 1.0)), MOST_RISE)
        self.diagonal_cost *= DIAGONAL_GROWTH
        self.shortfalls, self.steps, self.fell_short = self.shortfalls + self.fell_short, 0, False
        return building + next_stepping

    cdef void solve(self, double* vector) noexcept nogil:
        """Start from the best multiple of the last solution: an iteration's directions are much alike."""
        if not self.is_rough:
            self.direct.solve(vector)
            return
        cdef Py_ssize_t size = self.normal.size
        cdef double* x = vector + self.first_node
        self.reduce(vector)
        cdef double curvature = dot(size, self.last, self.last_image)
        cdef double share = dot(size, self.last, self.residual) / curvature if curvature > 0.0 else 0.0
        axpy(size, share, self.last, x)
        copy(size, self.last_image, self.image)
        copy(size, self.residual, self.last_image)
        axpy(size, -share, self.image, self.residual)
        self.descend(x, ROUGHNESS * ROUGHNESS * size * self.mu, 0.0)
        copy(size, x, self.last)
        axpy(size, -1.0, self.residual, self.last_image)
        self.recover(vector)

    cdef void solve_within(self, double* vector, double column_goal, double row_goal) noexcept nogil:
        if not self.is_rough:
            self.direct.solve(vector)
            return
        cdef double goal = row_goal if self.by_columns else column_goal
        self.reduce(vector)
        self.descend(vector + self.first_node, 0.0, GOAL_SHARE * goal)
        self.recover(vector)

    def solve_once(self, diagonal, right_side, double goal):
        """Factor and solve, on arrays. Returns the solution and the steps taken: none by the whole factor."""
        cdef Py_ssize_t size = self.A.columns + self.A.rows
        self.factor(read_doubles(diagonal, size))
        solution = new_array(read_doubles(right_side, size), size)
        self.solve_within(write_doubles(solution, size), goal, goal)
        return solution, self.steps

    cdef void reduce(self, double* vector) noexcept nogil:
        """Set the nodes' part of ``vector`` to zero, and the residual to match."""
        cdef const double* r = vector + self.first_line
        multiply_entries(self.normal.lines.count, self.normal.weight, r, self.line_work)
        if self.by_columns:
            self.A.multiply(self.line_work, self.residual)
        else:
            self.A.multiply_transposed(self.line_work, self.residual)
        axpy(self.normal.size, -1.0 if self.by_columns else 1.0, vector + self.first_node, self.residual)
        clear(self.normal.size, vector + self.first_node)

    cdef void descend(self, double* x, double energy_goal, double residual_goal) noexcept nogil:
        """Take conjugate steps until the residual r, or its energy r' inv(M) r, is within its goal."""
        cdef Py_ssize_t size = self.normal.size
        cdef Py_ssize_t steps_per_look = 1 + <Py_ssize_t>(SIGNAL_COST / self.normal.step_cost)
        cdef const double* descent
        cdef double energy = INFINITY, before, length
        clear(size, self.search)
        while max_abs(size, self.residual) > residual_goal and not self.fell_short:
            descent = self.normal.precondition(self.residual)
            before, energy = energy, dot(size, descent, self.residual)
            if 0.0 <= energy <= energy_goal:
                break
            scale(size, energy / before, self.search)
            axpy(size, 1.0, descent, self.search)
            self.normal.multiply(self.search, self.image)
            length = energy / dot(size, self.search, self.image)
            self.steps += 1
            self.fell_short = self.steps > self.most_steps or not 0.0 < length < INFINITY
            if not self.fell_short:
                axpy(size, length, self.search, x)
                axpy(size, -length, self.image, self.residual)
            if self.steps % steps_per_look == 0:
                self.heed_signals()

    cdef void heed_signals(self) noexcept with gil:
        """A solve cannot raise, so it gives up, and leaves that to the factorization that follows."""
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.interruption, self.fell_short = error, True

    cdef void recover(self, double* vector) noexcept nogil:
        cdef Py_ssize_t line
        cdef double sign = 1.0 if self.by_columns else -1.0
        cdef double* u = vector + self.first_line
        if self.by_columns:
            self.A.multiply_transposed(vector + self.first_node, self.line_work)
        else:
            self.A.multiply(vector + self.first_node, self.line_work)
        for line in range(self.normal.lines.count):
            u[line] = sign * self.normal.weight[line] * (u[line] - self.line_work[line])
