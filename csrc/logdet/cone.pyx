"""Constraints  F(x) > 0  with F linear, under the barrier  -weight log det F; here those with diagonal F.

Each keeps a multiplier Z, and gives the Newton system the curvature of  Z F = weight I  in place of the
barrier's own. That curvature stays right when the weight falls, so a step or two reach the next center.
The slack F moves by its own steps and is never recomputed from x, which would lose its small entries.
"""

cimport cython
from libc.math cimport NAN, isnan, log, sqrt

from convexdet._core.base.arrays cimport new_array, read_doubles, read_ints
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot_abs

cdef double TO_BOUNDARY = 0.995  # the part of the way to the boundary that a step may go
cdef double SHRINK = 0.85  # between the steps that are tried against the boundary
cdef double SHORT_STEP = 0.05  # below it only a step's order of magnitude matters
cdef double SHORTEST_STEP = 1e-30


cdef class Cone:
    """``slack``, ``dual``, their steps and the slack's ``inverse`` have ``length`` entries each."""

    cdef int allocate(self, Py_ssize_t degree, Py_ssize_t length) except -1:
        cdef Arena arena = Arena()
        self.arena, self.degree, self.length = arena, degree, length
        self.slack, self.slack_step = arena.doubles(length), arena.doubles(length)
        self.dual, self.dual_step = arena.doubles(length), arena.doubles(length)
        self.inverse, self.trial = arena.doubles(length), arena.doubles(length)
        return 0

    def slack_and_dual(self):
        return new_array(self.slack, self.length), new_array(self.dual, self.length)

    def proving_dual(self):
        """The multiplier after its full step, at which the forces balance."""
        return new_array(self.dual, self.length) + new_array(self.dual_step, self.length)

    cdef void start(self, const double* x) noexcept nogil:
        self.apply(x, self.slack)

    cdef void apply(self, const double* x, double* out) noexcept nogil:
        """out = F(x)."""

    cdef void add_adjoint(self, double alpha, const double* dual, double* out) noexcept nogil:
        """out += alpha times the gradient of tr(dual F(x))."""

    cdef double log_det(self, double* point) noexcept nogil:
        """NaN outside the cone. It may overwrite the point."""
        cdef Py_ssize_t i
        cdef double total = 0.0
        for i in range(self.length):
            if not point[i] > 0.0:
                return NAN
            total += log(point[i])
        return total

    cdef void invert(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.length):
            self.inverse[i] = 1.0 / self.slack[i]

    cdef void add_gradient(self, double* gradient) noexcept nogil:
        self.add_adjoint(-self.weight, self.inverse, gradient)

    cdef void add_hessian(self, double* H, double* pair) noexcept nogil:
        """Add to H's upper triangle, or leave in ``pair`` the matrices for ``Structure.add_curvature``."""

    cdef Py_ssize_t count_roots(self) noexcept nogil:
        """Get ready to give the cone's part of the Hessian as a sum of this many squares."""
        return self.length

    cdef void add_root(self, Py_ssize_t index, double* row) noexcept nogil:
        """Add one of the rows whose outer products are those squares."""
        clear(self.length, self.trial)
        self.trial[index] = sqrt(self.dual[index] * self.inverse[index])
        self.add_adjoint(1.0, self.trial, row)

    cdef double follow(self, const double* direction) noexcept nogil:
        """Set the slack's step. Returns what variables of the cone's own add to the Newton decrement."""
        self.apply(direction, self.slack_step)
        return 0.0

    cdef void follow_with_dual(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.length):
            self.dual_step[i] = (self.weight - self.dual[i] * self.slack_step[i]) * self.inverse[i]
            self.dual_step[i] -= self.dual[i]

    cdef double try_step(self, double step) noexcept nogil:
        """The change in the cone's part of the objective."""
        self.trial_barrier = -self.log_det_along(self.slack, step, self.slack_step)
        return self.weight * (self.trial_barrier - self.barrier)

    cdef double log_det_along(self, const double* point, double step, const double* change) noexcept nogil:
        copy(self.length, point, self.trial)
        axpy(self.length, step, change, self.trial)
        return self.log_det(self.trial)

    cdef double room(self, const double* point, const double* change, double step) noexcept nogil:
        """A step, at most the given one, that stays well inside the cone."""
        while step > SHORTEST_STEP and isnan(self.log_det_along(point, step / TO_BOUNDARY, change)):
            step *= SHRINK if step > SHORT_STEP else 0.25
        return step

    cdef void accept_step(self, double step) noexcept nogil:
        axpy(self.length, step, self.slack_step, self.slack)
        axpy(self.length, self.room(self.dual, self.dual_step, 1.0), self.dual_step, self.dual)
        self.barrier = self.trial_barrier
        self.invert()
        self.sensitivity = dot_abs(self.length, self.slack, self.inverse)


@cython.final
cdef class Rows(Cone):
    """G x > 0."""

    cdef object matrix
    cdef const double* G
    cdef Py_ssize_t width

    def __init__(self, G):
        self.matrix, self.G, self.width = G, read_doubles(G, -1), G.shape[1]
        self.allocate(len(G), len(G))

    cdef void apply(self, const double* x, double* out) noexcept nogil:
        clear(self.length, out)
        gemv(self.length, self.width, 1.0, self.G, self.width, x, out)

    cdef void add_adjoint(self, double alpha, const double* dual, double* out) noexcept nogil:
        gemv_transposed(self.length, self.width, alpha, self.G, self.width, dual, out)

    cdef void add_hessian(self, double* H, double* pair) noexcept nogil:
        cdef Py_ssize_t i, q = self.width
        for i in range(self.length):
            self.trial[i] = self.dual[i] * self.inverse[i]
        gemm(True, False, q, q, self.length, 1.0, self.G, q, self.trial, self.G, q, H, q, True)


@cython.final
cdef class Magnitudes(Cone):
    """The cost  sum price_k |x[index_k]|, as  sum price_k t_k  with slacks t - x (even) and t + x (odd).

    Each t_k is eliminated from the Newton system, where it leaves one diagonal entry.
    """

    cdef object arrays
    cdef const int* index
    cdef const double* price
    cdef Py_ssize_t count, width

    def __init__(self, index, price, Py_ssize_t width):
        self.arrays, self.count, self.width = (index, price), len(index), width
        self.index, self.price = read_ints(index, -1), read_doubles(price, self.count)
        self.allocate(2 * self.count, 2 * self.count)

    cdef void start(self, const double* x) noexcept nogil:
        cdef Py_ssize_t k
        cdef double margin
        for k in range(self.count):
            margin = 1.5 * self.weight / self.price[k]  # the best t - |x| is between 1 and 2 of these units
            self.slack[2 * k] = margin + 2.0 * max(-x[self.index[k]], 0.0)
            self.slack[2 * k + 1] = margin + 2.0 * max(x[self.index[k]], 0.0)

    cdef void add_adjoint(self, double alpha, const double* dual, double* out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.count):
            out[self.index[k]] += alpha * (dual[2 * k + 1] - dual[2 * k])

    cdef inline (double, double) stiffness(self, Py_ssize_t k) noexcept nogil:
        return self.dual[2 * k] * self.inverse[2 * k], self.dual[2 * k + 1] * self.inverse[2 * k + 1]

    cdef void add_gradient(self, double* gradient) noexcept nogil:
        cdef Py_ssize_t k
        cdef double a, b, pull
        for k in range(self.count):
            a, b = self.stiffness(k)
            pull = 2.0 * self.weight * (b * self.inverse[2 * k] - a * self.inverse[2 * k + 1])
            gradient[self.index[k]] += (pull + (a - b) * self.price[k]) / (a + b)

    cdef void add_hessian(self, double* H, double* pair) noexcept nogil:
        cdef Py_ssize_t k
        cdef double a, b
        for k in range(self.count):
            a, b = self.stiffness(k)
            H[self.index[k] * (self.width + 1)] += 4.0 * a * b / (a + b)

    cdef Py_ssize_t count_roots(self) noexcept nogil:
        return self.count

    cdef void add_root(self, Py_ssize_t index, double* row) noexcept nogil:
        cdef double a, b
        a, b = self.stiffness(index)
        row[self.index[index]] += sqrt(4.0 * a * b / (a + b))

    cdef double follow(self, const double* direction) noexcept nogil:
        cdef Py_ssize_t k
        cdef double a, b, slope, decrement = 0.0
        for k in range(self.count):
            a, b = self.stiffness(k)
            slope = self.price[k] - self.weight * (self.inverse[2 * k] + self.inverse[2 * k + 1])
            self.slack_step[2 * k] = -(slope + 2.0 * b * direction[self.index[k]]) / (a + b)
            self.slack_step[2 * k + 1] = -(slope - 2.0 * a * direction[self.index[k]]) / (a + b)
            decrement += slope * slope / (a + b)
        return decrement

    cdef double try_step(self, double step) noexcept nogil:
        cdef Py_ssize_t i
        cdef double cost = 0.0
        for i in range(self.length):
            cost += 0.5 * self.price[i // 2] * self.slack_step[i]
        return step * cost + Cone.try_step(self, step)
