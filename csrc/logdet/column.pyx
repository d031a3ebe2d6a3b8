"""The penalized regression of one variable on the others, by an active-set method.

    minimize  beta' W beta / 2 - y' beta + sum penalty_i |beta_i|

Once the signs are fixed this is a linear system on the face of nonzero coefficients. Conjugate gradients
solve it in a few steps from the previous sweep's answer, also where a few factors dominate W and coordinate
descent would crawl. Where they do not, a Cholesky factor does.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs

from convexdet._core.linalg.cholesky cimport cholesky, cholesky_solve
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, maximum
from convexdet._core.logdet.inverse cimport gather_submatrix

cdef extern from "linalg/combine.h" nogil:
    void add_lines "cd_add_lines"(
        Py_ssize_t count, Py_ssize_t width, double sign, const double* factor, const int* line,
        const double* A, Py_ssize_t ld, double* out,
    )

cdef int BASE_STEPS = 12  # with a quarter of the face's size, the gradient steps that a factorization costs
cdef int BOLD_ROUNDS = 8  # rounds that drop every wrong sign at once, which is quick but can cycle
cdef int MOST_ROUNDS = 200  # the next sweep takes up what is left


@cython.final
cdef class Regression:
    """Workspace for W of order n. The owner sets ``W``, whose rows are ``ld`` apart and padded with zeros."""

    def __init__(self, Py_ssize_t n):
        cdef Py_ssize_t room = padded(n)
        cdef Arena arena = Arena()
        self.arena, self.n = arena, n
        self.ld = room | 8  # an odd number of cache lines, so that a column spreads over the whole cache
        self.excess = arena.doubles(room)
        self.fitted, self.target, self.x = arena.doubles(room), arena.doubles(room), arena.doubles(room)
        self.residual, self.direction = arena.doubles(room), arena.doubles(room)
        self.product = arena.doubles(room)

    cdef int solve(self, Column* column, double tol) except -1 nogil:
        """Improve the coefficients until their optimality conditions hold to ``tol``, and set ``fitted``."""
        cdef int attempt
        for attempt in range(MOST_ROUNDS):
            self.load_face(column)
            if column.needs_factor or not self.iterate_on_face(column.size, tol):
                column.needs_factor = True
                self.factor_face(column.size)
            if self.move_on_face(column, attempt >= BOLD_ROUNDS) > tol and attempt < MOST_ROUNDS - 1:
                continue
            combine_rows(column.size, padded(self.n), self.W, self.ld, column.face, column.beta, self.fitted)
            self.flops += 2.0 * column.size * self.n
            if not column.has_kinks or self.admit_violators(column) <= tol:
                break
        return 0

    cdef int load_face(self, Column* column) except -1 nogil:
        """Set up the system  gram x = target, with x the present coefficients."""
        cdef Py_ssize_t i, a, size = column.size
        if padded(size) > self.capacity:
            self.capacity = padded(min(2 * size, self.n))
            self.gram = self.arena.doubles(self.capacity * self.capacity)
        gather_submatrix(size, column.face, self.W, self.ld, self.gram, padded(size))
        copy(size, column.beta, self.x)
        for a in range(size):
            i = column.face[a]
            self.target[a] = column.y[i] - copysign(column.penalty[i], column.beta[a])
        return 0

    cdef bint iterate_on_face(self, Py_ssize_t size, double tol) noexcept nogil:
        """Conjugate gradients, for as long as a factorization would take. Says whether they converged."""
        cdef Py_ssize_t a, width = padded(size)
        cdef double squares, previous, curvature
        combine_rows(size, width, self.gram, width, NULL, self.x, self.product)
        for a in range(size):
            self.direction[a] = self.residual[a] = self.target[a] - self.product[a]
        squares = dot(size, self.residual, self.residual)
        for _ in range(BASE_STEPS + size // 4):
            if squares <= tol * tol:
                return True
            combine_rows(size, width, self.gram, width, NULL, self.direction, self.product)
            self.flops += 2.0 * size * size
            curvature = dot(size, self.direction, self.product)
            if not curvature > 0.0:
                break
            advance(size, squares / curvature, self.direction, self.product, self.x, self.residual)
            previous, squares = squares, dot(size, self.residual, self.residual)
            turn(size, squares / previous, self.residual, self.direction)
        return False

    cdef void factor_face(self, Py_ssize_t size) noexcept nogil:
        cholesky(size, self.gram, padded(size))  # a dependent variable gets the coefficient zero
        copy(size, self.target, self.x)
        cholesky_solve(size, self.gram, padded(size), self.x)
        self.flops += 2.0 * size * size * (BASE_STEPS + size // 4)

    cdef double move_on_face(self, Column* column, bint cautious) noexcept nogil:
        """Move to x, or if ``cautious`` to the first change of sign, and drop the variables that change.

        Returns how far the worst of them would have gone past zero.
        """
        cdef Py_ssize_t a, kept = 0
        cdef double step = 1.0, overrun = 0.0
        cdef double* beta = column.beta
        cdef double* reach = self.product  # the step at which each coefficient is zero
        for a in range(column.size):
            reach[a] = INFINITY
            if self.x[a] * beta[a] <= 0.0 and column.penalty[column.face[a]] > 0.0:
                reach[a], overrun = beta[a] / (beta[a] - self.x[a]), max(overrun, fabs(self.x[a]))
                if cautious:
                    step = min(step, reach[a])
        for a in range(column.size):
            column.face[kept], beta[kept] = column.face[a], self.x[a] + (1.0 - step) * (beta[a] - self.x[a])
            kept += reach[a] > step
        column.size = kept
        return overrun

    cdef double admit_violators(self, Column* column) noexcept nogil:
        """Take a coordinate step in each zero coefficient that should not be. Returns the worst violation."""
        cdef Py_ssize_t i, a
        cdef double slope, coefficient
        measure_excess(self.n, column.y, self.fitted, column.penalty, self.excess)
        self.excess[column.own] = 0.0
        for a in range(column.size):
            self.excess[column.face[a]] = 0.0
        cdef double worst = maximum(self.n, self.excess)
        for i in range(self.n if worst > 0.0 else 0):
            if self.excess[i] > 0.0:
                slope = column.y[i] - self.fitted[i]
                if fabs(slope) > column.penalty[i]:
                    coefficient = (slope - copysign(column.penalty[i], slope)) / self.W[i * self.ld + i]
                    column.face[column.size], column.beta[column.size] = i, coefficient
                    column.size += 1
                    axpy(self.n, coefficient, self.W + i * self.ld, self.fitted)
        return worst


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    """Room for whole vectors."""
    return (size + 7) // 8 * 8


cdef inline void combine_rows(
    Py_ssize_t count, Py_ssize_t width, const double* A, Py_ssize_t ld, const int* rows, const double* x,
    double* out,
) noexcept nogil:
    """out = sum of x[a] A[rows[a], :width]. Null ``rows`` are the first ones."""
    clear(width, out)
    add_lines(count, width, 1.0, x, rows, A, ld, out)


cdef vectorized measure_excess(
    Py_ssize_t n, Source y, Source fitted, Source penalty, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = fabs(y[i] - fitted[i]) - penalty[i]


cdef vectorized advance(
    Py_ssize_t size, double step, Source direction, Source product, Target x, Target residual
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        x[a] += step * direction[a]
        residual[a] -= step * product[a]


cdef vectorized turn(Py_ssize_t size, double memory, Source residual, Target direction) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        direction[a] = residual[a] + memory * direction[a]
