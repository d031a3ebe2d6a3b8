"""The penalized regression of one variable on the others, by an active-set method.

    minimize  beta' W beta / 2 - y' beta + sum penalty_i |beta_i|

Once the signs are fixed this is a linear system on the face of nonzero coefficients. Conjugate gradients
solve it in a few steps from the previous sweep's answer, also where a few factors dominate W and coordinate
descent would crawl. Where they do not, a Cholesky factor does.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt

from convexdet._core.linalg.cholesky cimport cholesky, cholesky_solve
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, maximum
from convexdet._core.logdet.inverse cimport gather_submatrix

cdef extern from "linalg/combine.h" nogil:
    void add_lines "cd_add_lines"(
        Py_ssize_t count, Py_ssize_t width, double sign, const double* factor, const int* line,
        const double* A, Py_ssize_t ld, double* out,
    )

cdef double FORCING = 0.2  # the error left in a regression, against its column's last move
cdef double LOOSEST = 0.05  # the same against the unexplained variance, which a larger error would swamp
cdef double NEGLIGIBLE = 0.3  # a violation under this part of the tolerance waits for a later sweep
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
        self.ld = room | LANES  # an odd number of cache lines, so that a column spreads over the whole cache
        self.excess = arena.doubles(room)
        self.fitted, self.target, self.x = arena.doubles(room), arena.doubles(room), arena.doubles(room)
        self.residual, self.direction = arena.doubles(room), arena.doubles(room)
        self.product, self.image = arena.doubles(room), arena.doubles(room)

    cdef int solve(self, Column* column) except -1 nogil:
        """Improve the coefficients until they are as accurate as the sweep needs. Sets ``fitted``."""
        cdef int attempt
        cdef Py_ssize_t width = padded(self.n)
        cdef double tol = tolerance(column, column.variance)
        for attempt in range(MOST_ROUNDS):
            self.load_face(column)
            if column.needs_factor or not self.iterate_on_face(column.size, tol):
                column.needs_factor = True
                self.factor_face(column.size)
            if self.move_on_face(column, attempt >= BOLD_ROUNDS) > tol and attempt < MOST_ROUNDS - 1:
                continue
            clear(width, self.fitted)
            add_lines(column.size, width, 1.0, column.beta, column.face, self.W, self.ld, self.fitted)
            self.flops += 2.0 * column.size * self.n
            if not column.has_kinks:
                break
            tol = tolerance(column, max(column.variance, 1.0 - dot_on_face(column, self.fitted)))
            if self.admit_violators(column, tol) <= tol:
                break
        return 0

    cdef int load_face(self, Column* column) except -1 nogil:
        """Set up the system  gram x = target, with x the present coefficients, and pad it with zeros."""
        cdef Py_ssize_t i, a, size = column.size, width = padded(size)
        if width > self.capacity:
            self.capacity = padded(min(2 * size, self.n))
            self.gram = self.arena.doubles(self.capacity * self.capacity)
        for a in range(size):
            clear(LANES, self.gram + (a + 1) * width - LANES)
        gather_submatrix(size, column.face, self.W, self.ld, self.gram, width)
        for a in range(width):
            self.x[a] = self.residual[a] = self.product[a] = 0.0
        for a in range(size):
            i, self.x[a] = column.face[a], column.beta[a]
            self.residual[a] = self.target[a] = column.y[i] - copysign(column.penalty[i], column.beta[a])
        return 0

    cdef bint iterate_on_face(self, Py_ssize_t size, double tol) noexcept nogil:
        """Conjugate gradients, for as long as a factorization would take. Says whether they converged.

        In Chronopoulos and Gear's form, a step's two inner products do not wait for each other.
        """
        cdef Py_ssize_t width = padded(size)
        cdef double previous, memory, step, squares = INFINITY, curvature = 0.0
        add_lines(size, width, -1.0, self.x, NULL, self.gram, width, self.residual)
        for _ in range(BASE_STEPS + size // 4):
            previous, squares = squares, dot(width, self.residual, self.residual)
            if squares <= tol * tol:
                return True
            add_lines(size, width, 1.0, self.residual, NULL, self.gram, width, self.product)
            self.flops += 2.0 * size * size
            memory = squares / previous
            curvature = dot(width, self.residual, self.product) - memory * memory * curvature
            if not curvature > 0.0:
                break
            step = squares / curvature
            advance(width, memory, step, self.product, self.direction, self.image, self.x, self.residual)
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

    cdef double admit_violators(self, Column* column, double tol) noexcept nogil:
        """Take a coordinate step in each zero coefficient that should not be. Returns the worst violation."""
        cdef Py_ssize_t i, a
        cdef double slope, coefficient, negligible = NEGLIGIBLE * tol
        measure_excess(self.n, column.y, self.fitted, column.penalty, self.excess)
        self.excess[column.own] = 0.0
        for a in range(column.size):
            self.excess[column.face[a]] = 0.0
        cdef double worst = maximum(padded(self.n), self.excess)
        for i in range(self.n if worst > negligible else 0):
            if self.excess[i] > negligible:
                slope = column.y[i] - self.fitted[i]
                if fabs(slope) > column.penalty[i]:
                    coefficient = (slope - copysign(column.penalty[i], slope)) / self.W[i * self.ld + i]
                    column.face[column.size], column.beta[column.size] = i, coefficient
                    column.size += 1
                    axpy(self.n, coefficient, self.W + i * self.ld, self.fitted)
        return worst


cdef inline double tolerance(const Column* column, double variance) noexcept nogil:
    return max(min(FORCING * column.moved * sqrt(variance), LOOSEST * variance), NOISE)


cdef vectorized measure_excess(
    Py_ssize_t n, Source y, Source fitted, Source penalty, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = fabs(y[i] - fitted[i]) - penalty[i]


cdef vectorized advance(
    Py_ssize_t size, double memory, double step, Target product, Target direction, Target image, Target x,
    Target residual,
) noexcept nogil:
    """Turn the direction and its image, step along it, and clear ``product``, the residual's image."""
    cdef Py_ssize_t a
    for a in range(size):
        direction[a] = residual[a] + memory * direction[a]
        image[a] = product[a] + memory * image[a]
        x[a] += step * direction[a]
        residual[a] -= step * image[a]
        product[a] = 0.0
