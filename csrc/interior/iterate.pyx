"""The primal-dual point and its residuals.

Every inequality is a *pair* of a slack s and a multiplier w, both positive, whose product is driven to zero.

- A finite bound b on a variable v is one pair: side (v - b) = s, and it adds -side w to v's slope.
- A kink is two: v - position = s_right - s_left. It adds right - w_right = left + w_left to the slope.

The pairs lie in flat arrays: the bounds, then the kinks' right halves, then their left halves.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, dot, max_abs, total
from convexdet._core.model.program cimport Kinks

# A residual is judged against its own entry, plus this fraction of the largest, whose rounding it inherits.
cdef double INHERITED = 1e-5


@cython.final
cdef class Iterate:
    def __init__(self, Program program):
        cdef Arena memory = Arena.__new__(Arena)
        cdef Py_ssize_t j, size = program.size
        self.memory, self.program, self.kinks = memory, program, program.kinks.count
        self.moves = memory.doubles(size)
        for j in range(size):
            if program.lower[j] < program.upper[j]:
                self.moves[j] = 1.0
                self.bounds += (program.lower[j] > -INFINITY) + (program.upper[j] < INFINITY)
        self.pairs = self.bounds + 2 * self.kinks
        self.bounded = memory.ints(self.bounds)
        self.side, self.limit = memory.doubles(self.bounds), memory.doubles(self.bounds)
        list_bounds(self, program.upper, -1.0, list_bounds(self, program.lower, 1.0, 0))
        for term in (program.column_term, program.row_term):
            if term is not None:
                self.is_smooth, self.is_curved = True, self.is_curved or not term.is_quadratic
        if program.column_term is not None and program.column_term.count > program.columns or (
            program.row_term is not None and program.row_term.count > program.rows
        ):
            raise ValueError("a smooth term has more functions than the program has variables for")
        self.point = self.new_point()
        self.term_value = memory.doubles(size if self.is_smooth else 0)
        self.slope, self.curvature = memory.doubles(size), memory.doubles(size)
        self.dual_residual, self.work = memory.doubles(size), memory.doubles(max(size, self.pairs))
        self.row_residual = memory.doubles(program.rows)
        self.pair_residual = memory.doubles(self.bounds + self.kinks)
        copy(program.columns, program.cost, self.slope)

    cdef Point new_point(self) except *:
        return Point(
            self.memory.doubles(self.program.size), self.memory.doubles(self.program.rows),
            self.memory.doubles(self.pairs), self.memory.doubles(self.pairs),
        )

    cdef bint has_term(self, Py_ssize_t variable) noexcept nogil:
        cdef Py_ssize_t row = variable - self.program.columns
        if row < 0:
            return self.program.column_term is not None and variable < self.program.column_term.count
        return self.program.row_term is not None and row < self.program.row_term.count

    cdef int evaluate_terms(
        self, const double* at, double* value, double* slope, double* curvature
    ) except -1 nogil:
        """Evaluate the smooth terms into arrays with an entry per variable; the slopes include the cost."""
        cdef Py_ssize_t n = self.program.columns
        if self.program.column_term is not None:
            self.program.column_term.evaluate(0, self.program.column_term.count, at, value, slope, curvature)
            axpy(self.program.column_term.count, 1.0, self.program.cost, slope)
        if self.program.row_term is not None:
            self.program.row_term.evaluate(
                0, self.program.row_term.count, at + n, value + n, slope + n, curvature + n
            )
        return 0

    cdef int update_residuals(self) except -1 nogil:
        cdef Py_ssize_t j, k, n = self.program.columns, m = self.program.rows
        cdef Point point = self.point
        cdef Kinks kinks = self.program.kinks
        cdef double* right_slack = point.slack + self.bounds
        cdef double* left_slack = right_slack + self.kinks
        self.objective = self.program.offset + dot(n, self.program.cost, point.value)
        if self.is_smooth:
            self.evaluate_terms(point.value, self.term_value, self.slope, self.curvature)
            self.objective += total(n + m, self.term_value)
        self.program.A.multiply(point.value, self.row_residual)
        axpy(m, -1.0, point.value + n, self.row_residual)
        self.program.A.multiply_transposed(point.y, self.work)
        copy(n + m, self.slope, self.dual_residual)
        axpy(n, -1.0, self.work, self.dual_residual)
        axpy(m, 1.0, point.y, self.dual_residual + n)
        for k in range(self.bounds):
            j = self.bounded[k]
            self.pair_residual[k] = self.side[k] * (point.value[j] - self.limit[k]) - point.slack[k]
            self.dual_residual[j] -= self.side[k] * point.multiplier[k]
        for k in range(self.kinks):
            j = kinks.variable[k]
            self.pair_residual[self.bounds + k] = (
                point.value[j] - kinks.position[k] - right_slack[k] + left_slack[k]
            )
            self.dual_residual[j] += kinks.right[k] - point.multiplier[self.bounds + k]
        self.objective += dot(self.kinks, kinks.right, right_slack) - dot(self.kinks, kinks.left, left_slack)
        self.measure()
        return 0

    cdef void measure(self) noexcept nogil:
        """The norms of the residuals, their relative sizes, and the duality gap."""
        cdef Py_ssize_t n = self.program.columns, m = self.program.rows, links = self.bounds + self.kinks
        cdef Point point = self.point
        cdef double primal_floor = 1.0 + INHERITED * max_abs(n, point.value)
        judge_dual(
            n + m, self.moves, self.slope, 1.0 + INHERITED * max_abs(m, point.y), self.dual_residual,
            self.work,
        )
        self.dual_norm, self.dual_error = max_abs(n + m, self.dual_residual), max_abs(n + m, self.work)
        judge(m, self.row_residual, point.value + n, primal_floor, self.work)
        self.primal_error = max_abs(m, self.work)
        judge(links, self.pair_residual, point.slack, primal_floor, self.work)
        self.primal_error = max(self.primal_error, max_abs(links, self.work))
        self.primal_norm = max(max_abs(m, self.row_residual), self.primal_error)

        cdef double products = dot(self.pairs, point.slack, point.multiplier)
        self.from_dual = dot(n + m, self.dual_residual, point.value)
        self.from_primal = (
            dot(m, self.row_residual, point.y) + dot(self.bounds, self.pair_residual, point.multiplier)
        )
        self.mu = products / max(self.pairs, 1)
        self.gap = products + fabs(self.from_dual) + fabs(self.from_primal)

    cdef void move(self, const Point* direction, double primal_step, double dual_step) noexcept nogil:
        axpy(self.program.size, primal_step, direction.value, self.point.value)
        axpy(self.pairs, primal_step, direction.slack, self.point.slack)
        axpy(self.program.rows, dual_step, direction.y, self.point.y)
        axpy(self.pairs, dual_step, direction.multiplier, self.point.multiplier)


cdef Py_ssize_t list_bounds(Iterate iterate, const double* limits, double side, Py_ssize_t k) noexcept:
    cdef Py_ssize_t j
    for j in range(iterate.program.size):
        if iterate.moves[j] and fabs(limits[j]) < INFINITY:
            iterate.bounded[k], iterate.side[k], iterate.limit[k] = j, side, limits[j]
            k += 1
    return k


cdef vectorized judge(
    Py_ssize_t size, Source residual, Source entry, double floor, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = residual[i] / (floor + fabs(entry[i]))


cdef vectorized judge_dual(
    Py_ssize_t size, Source moves, Source slope, double floor, Target residual, Target out
) noexcept nogil:
    """As ``judge``; a fixed variable has a free multiplier, and so no residual."""
    cdef Py_ssize_t i
    for i in range(size):
        residual[i] = residual[i] if moves[i] != 0.0 else 0.0
        out[i] = residual[i] / (floor + fabs(slope[i]))
