"""The design's linear program on the released choices alone, in units where what matters is near one.

Each outcome has a *base* decision, and a column for the chance of each released alternative to it. Only an
outcome with several alternatives needs a row of its own, which keeps their sum under one.

A choice may cost 1e15 times the optimum, or 1e-15 times. The variable of the first kind is stretched until
its entries are one. For the second, entries and range share the smallness, so that neither falls under a
tolerance.
"""

cimport cython
from libc.math cimport INFINITY, sqrt

from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL
from convexdet._core.interior.loop cimport solve_interior
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, dot, max_abs, scale
from convexdet._core.model.program cimport copy_solution, new_program, new_solution, with_matrix
from convexdet._core.simplex.solver cimport Simplex
from convexdet._core.systems.blocks cimport BlockSystem, new_block_matrix

cdef double SIMPLEX_TOL = 1e-11, INTERIOR_TOL = 1e-9  # under the default tol with room for sums of columns
# A row whose entries are all too small to pivot on can be missed by this much, with no step to mend it.
# Between nearly identical hypotheses, smaller reduced costs lead to bases that have no digits.
cdef double LENIENT_TOL = 2e-9
cdef double SHARPEST_TOL = 1e-15  # for reduced costs, where oversize choices still look attractive
cdef double NEGLIGIBLE = 1e-17  # a choice that moves no row by more is lost in the rounding of its sum
cdef double NOISE = 1e-13  # what a basic variable that should be zero may show
cdef double OVERSIZE = 16.0  # a choice this many times larger than its rows can have only a small chance
cdef double REPAIRABLE = 1e-9  # a larger shortfall of a multiplier is not the simplex method's tolerance
cdef double LEEWAY = 1e-10  # a lenient attempt's room in a limit that can only just be met
cdef double UNFELT_GAIN = 1e-12  # of the objective: a choice that promises less needs no repair
cdef int MOST_REPAIRS = 5
cdef double LEVEL_FLOOR = -1.0  # no level is negative; a bound spares the solvers a free variable
# Past this many block rows an interior point is a quicker start. Its steps cost the square of the other rows.
cdef Py_ssize_t SIMPLEX_BLOCKS = 200, BLOCKS_PER_ROW = 3


@cython.final
cdef class Restricted:
    cdef void open(self, Py_ssize_t outcome, const signed char* is_released) noexcept nogil:
        """Give T the outcome's base decision, and add the columns of its alternatives."""
        cdef Py_ssize_t i, j, n = self.risks.n, rows = self.risks.rows
        cdef Opening opening = Opening(
            outcome, choose_base(self, outcome, is_released), self.A.columns, 0, 0.0
        )
        cdef double* line
        for i in range(self.risks.m):
            self.T[i * n + outcome] = i == opening.base
            if i != opening.base and is_released[i * n + outcome]:
                j = self.A.columns
                line = self.A.lines + j * rows
                copy(rows, self.lines + i * rows, line)
                axpy(rows, -1.0, self.lines + opening.base * rows, line)
                self.decision[j], self.stretch[j] = i, max_abs(rows, line)
                opening.scale = max(opening.scale, sqrt(min(self.stretch[j], 1.0)))
                self.A.columns += self.stretch[j] > NEGLIGIBLE
        opening.end = self.A.columns
        for j in range(opening.first, opening.end):
            self.stretch[j] = max(self.stretch[j], opening.scale)
            scale(rows, 1.0 / self.stretch[j], self.A.lines + j * rows)
            self.A.block[j] = self.A.rows if opening.end - opening.first > 1 else -1
            self.A.share[j] = opening.scale / self.stretch[j]
        self.A.rows += opening.end - opening.first > 1
        self.openings[self.count] = opening
        self.count += opening.end > opening.first

    cdef Status solve(self, double* multiplier, double* level, Monitor monitor) except RAISED:
        """Update T, the levels and the multipliers, which after INFEASIBLE are its certificate."""
        cdef Py_ssize_t r, a, rows = self.risks.rows
        with nogil:
            self.risks.evaluate(self.T)
        self.program = new_program(self.A)
        state_program(self)
        cdef Simplex simplex = Simplex(with_matrix(self.program, self.A.written_out(), True))
        simplex.program.shown_cost = self.program.shown_cost
        cdef Solution solution = find_vertex(self, simplex, monitor), sharper
        if solution.status != OPTIMAL and solution.status != INFEASIBLE:
            return LIMIT if solution.status == LIMIT else NUMERICAL  # the program is bounded
        if not read_multipliers(self, solution, multiplier) and solution.status == OPTIMAL:
            sharper, simplex.optimality_tol = copy_solution(solution), SHARPEST_TOL
            with nogil:
                simplex.solve(sharper, monitor)
            if sharper.status == OPTIMAL:
                solution = sharper
                read_multipliers(self, solution, multiplier)
        for r in range(rows):
            multiplier[r] *= self.risks.objective_unit / self.risks.row_unit[r]
        if solution.status == OPTIMAL:
            for a in range(self.risks.levels):
                level[a] = solution.value[a] * self.risks.level_unit[a]
            for r in range(self.count):
                write_chances(self, &self.openings[r], solution.value)
            with nogil:
                self.risks.evaluate(self.T)
        return solution.status


cdef Restricted new_restricted(Risks risks, double* T, Py_ssize_t outcomes, Py_ssize_t choices):
    """A program that has only the levels' columns, with room for this many alternatives."""
    cdef Restricted self = Restricted.__new__(Restricted)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t a, r, rows = risks.rows, levels = risks.levels
    self.memory, self.risks, self.T = memory, risks, T
    self.A = new_block_matrix(rows, levels + choices)
    self.openings = <Opening*>memory.allocate(outcomes, sizeof(Opening))
    self.decision, self.stretch = memory.ints(levels + choices), memory.doubles(levels + choices)
    self.lines = memory.doubles(risks.m * rows)
    for a in range(levels):
        self.A.block[a] = -1
        for r in range(rows):
            self.A.lines[a * rows + r] = risks.coupling[r * levels + a] / risks.row_unit[r]
        scale(rows, risks.level_unit[a], self.A.lines + a * rows)
    self.A.columns = levels
    return self


cdef Py_ssize_t choose_base(
    Restricted self, Py_ssize_t outcome, const signed char* is_released
) noexcept nogil:
    """Form the released lines. The likeliest decision is the base, unless its chance can only be small."""
    cdef Py_ssize_t i, base = -1, n = self.risks.n, rows = self.risks.rows
    cdef double claim, best = -INFINITY
    for i in range(self.risks.m):
        if is_released[i * n + outcome]:
            self.risks.line(i, outcome, self.lines + i * rows)
            divide(rows, self.risks.row_unit, self.lines + i * rows)
            claim = self.T[i * n + outcome] - max(max_abs(rows, self.lines + i * rows) / OVERSIZE, 1.0)
            if base < 0 or claim > best:
                base, best = i, claim
    return base


cdef vectorized divide(Py_ssize_t size, Source unit, Target line) noexcept nogil:
    cdef Py_ssize_t r
    for r in range(size):
        line[r] /= unit[r]


cdef int state_program(Restricted self) except -1:
    cdef Program program = self.program
    cdef Risks risks = self.risks
    cdef Py_ssize_t a, r, j, k, n = program.columns
    cdef Opening* opening
    cdef double leeway = LEEWAY if risks.is_lenient else 0.0
    cdef double* shown_cost = self.memory.doubles(n)
    program.shown_cost = shown_cost
    for a in range(risks.levels):
        program.cost[a], program.lower[a] = risks.cost[a], LEVEL_FLOOR
        shown_cost[a] = risks.cost[a] * risks.level_unit[a]
    for r in range(risks.rows):
        program.upper[n + r] = (risks.bound[r] - risks.risk[r]) / risks.row_unit[r]
        if risks.is_equality[r]:
            program.lower[n + r] = program.upper[n + r] - leeway
        program.upper[n + r] += leeway if risks.start[r] == 0.0 else 0.0
    for k in range(self.count):
        opening = &self.openings[k]
        for j in range(opening.first, opening.end):
            program.lower[j], program.upper[j] = 0.0, self.stretch[j]
        if self.A.block[opening.first] >= 0:
            program.upper[n + self.A.block[opening.first]] = opening.scale
    return 0


cdef Solution find_vertex(Restricted self, Simplex simplex, Monitor monitor):
    cdef Solution solution = new_solution(self.program)
    cdef Status status = INFEASIBLE
    simplex.feasibility_tol = LENIENT_TOL if self.risks.is_lenient else SIMPLEX_TOL
    simplex.optimality_tol = simplex.feasibility_tol
    if self.A.rows - self.A.coupling_rows > SIMPLEX_BLOCKS + BLOCKS_PER_ROW * self.A.coupling_rows:
        status = solve_interior(self.program, BlockSystem(self.A), solution, monitor, INTERIOR_TOL)
    with nogil:
        if status == INFEASIBLE:
            simplex.solve(solution, monitor)
        elif status != LIMIT:
            simplex.cross_over(solution, monitor)
    return solution


cdef bint read_multipliers(Restricted self, Solution solution, double* multiplier) noexcept:
    """Those of the coupling rows, in scaled units. Says whether they bar every oversize choice."""
    cdef const double* y = (solution.dual if solution.status == OPTIMAL else solution.ray) + self.A.columns
    cdef Py_ssize_t r, sweep
    for r in range(self.risks.rows):
        multiplier[r] = -y[r] if self.risks.is_equality[r] or y[r] < 0.0 else 0.0
    # A row of both signs can bar one choice only by making another attractive, so the others go first.
    for sweep in range(MOST_REPAIRS):
        if price_out_oversize(self, multiplier, sweep % 2) <= UNFELT_GAIN:
            return True
    return False


cdef double price_out_oversize(Restricted self, double* multiplier, bint use_signed) noexcept:
    """Raise the multipliers that bar oversize choices; return the most that any such choice promised.

    A reduced cost of -1e-15 is nothing to the simplex method, but ruins the bound if the range is 1e15.
    """
    cdef Py_ssize_t k, j, r, top, rows = self.risks.rows
    cdef double best, shortfall, entry, gain = 0.0, largest = max_abs(rows, multiplier)
    cdef const double* line
    for k in range(self.count):
        best = 0.0
        for j in range(self.openings[k].first, self.openings[k].end):
            if self.stretch[j] <= OVERSIZE:
                best = min(best, self.stretch[j] * dot(rows, multiplier, self.A.lines + j * rows))
        for j in range(self.openings[k].first, self.openings[k].end):
            line, top, entry = self.A.lines + j * rows, 0, 0.0
            if self.stretch[j] <= OVERSIZE:
                continue
            shortfall = best / self.stretch[j] - dot(rows, multiplier, line)
            if shortfall > 0.0:
                gain = max(gain, shortfall * self.stretch[j])
                for r in range(rows):
                    if line[r] > entry and (use_signed or not self.risks.is_signed[r]):
                        top, entry = r, line[r]
                if shortfall < REPAIRABLE * largest * entry:
                    multiplier[top] += shortfall / entry
    return gain


cdef void write_chances(Restricted self, const Opening* opening, const double* value) noexcept:
    cdef Py_ssize_t j, n = self.risks.n
    cdef double* T = self.T + opening.outcome
    cdef double taken = 0.0
    for j in range(opening.first, opening.end):
        T[self.decision[j] * n] = value[j] / self.stretch[j] if value[j] > NOISE else 0.0
        taken += T[self.decision[j] * n]
    T[opening.base * n] = 1.0 - taken
    if (1.0 - taken) * opening.scale <= NOISE:
        T[opening.base * n] = 0.0
        for j in range(opening.first, opening.end):
            T[self.decision[j] * n] /= taken
