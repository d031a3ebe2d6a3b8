"""The penalized regression of one variable on the others, by an active-set method.

    minimize  beta' W beta / 2 - y' beta + sum penalty_i |beta_i|

Once the signs are fixed this is a linear system on the face of nonzero coefficients. Conjugate gradients
solve it in a few steps from the previous sweep's answer, also where a few factors dominate W and coordinate
descent would crawl. Where they do not, a Cholesky factor does.
"""

cimport cython
from libc.math cimport copysign, fabs

from convexdet._core.linalg.cholesky cimport cholesky, cholesky_solve
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, dot
from convexdet._core.logdet.inverse cimport gather_submatrix

cdef extern from "logdet/combine.h" nogil:
    void combine_rows "cd_combine_rows"(
        Py_ssize_t count, Py_ssize_t width, const double* A, Py_ssize_t ld, const int* rows, const double* x,
        double* out,
    )

cdef int BOLD_ROUNDS = 8  # rounds that drop every wrong sign at once, which is quick but can cycle
cdef int MOST_ROUNDS = 200  # the next sweep takes up what is left


@cython.final
cdef class Regression:
    """Workspace for W of order n. The owner sets ``W``, whose rows are ``ld`` apart and padded with zeros."""

    def __init__(self, Py_ssize_t n):
        cdef Py_ssize_t i, room = padded(n)
        cdef Arena arena = Arena()
        self.arena, self.n = arena, n
        self.ld = room | 8  # an odd number of cache lines, so that a column spreads over the whole cache
        self.face, self.counting = arena.ints(room), arena.ints(room)
        self.fitted, self.target, self.x = arena.doubles(room), arena.doubles(room), arena.doubles(room)
        self.residual, self.direction = arena.doubles(room), arena.doubles(room)
        self.product = arena.doubles(room)
        for i in range(room):
            self.counting[i] = i

    cdef int solve(self, const double* y, const double* penalty, double* beta, double tol) except -1 nogil:
        """Improve ``beta`` until its optimality conditions hold to ``tol``, and set ``fitted``."""
        cdef int attempt
        self.y, self.penalty, self.beta = y, penalty, beta
        for attempt in range(MOST_ROUNDS):
            self.load_face()
            if self.needs_factor or not self.iterate_on_face(tol):
                self.factor_face()
            if self.move_on_face(attempt >= BOLD_ROUNDS) and attempt < MOST_ROUNDS - 1:
                continue
            combine_rows(self.size, padded(self.n), self.W, self.ld, self.face, self.x, self.fitted)
            self.flops += 2.0 * self.size * self.n
            if self.admit_violators() <= tol:
                break
        return 0

    cdef int load_face(self) except -1 nogil:
        """Set up the system  gram x = target  of the face, with x the present coefficients."""
        cdef Py_ssize_t i, a, size = 0
        for i in range(self.n):
            self.face[size] = i
            size += (self.beta[i] != 0.0) | (self.penalty[i] == 0.0)
        self.size = size
        if padded(size) > self.capacity:
            self.capacity = padded(min(2 * size, self.n))
            self.gram = self.arena.doubles(self.capacity * self.capacity)
        gather_submatrix(size, self.face, self.W, self.ld, self.gram, padded(size))
        for a in range(size):
            i = self.face[a]
            self.x[a] = self.beta[i]
            self.target[a] = self.y[i] - copysign(self.penalty[i], self.beta[i])
        return 0

    cdef bint iterate_on_face(self, double tol) noexcept nogil:
        """Conjugate gradients, for as long as a factorization would take. Says whether they converged."""
        cdef Py_ssize_t a, size = self.size, width = padded(size)
        cdef double squares, previous, length
        combine_rows(size, width, self.gram, width, self.counting, self.x, self.product)
        for a in range(size):
            self.direction[a] = self.residual[a] = self.target[a] - self.product[a]
        squares = dot(size, self.residual, self.residual)
        for _ in range(12 + size // 4):
            if squares <= tol * tol:
                return True
            combine_rows(size, width, self.gram, width, self.counting, self.direction, self.product)
            self.flops += 2.0 * size * size
            length = dot(size, self.direction, self.product)
            if not length > 0.0:
                break
            advance(size, squares / length, self.direction, self.product, self.x, self.residual)
            previous, squares = squares, dot(size, self.residual, self.residual)
            turn(size, squares / previous, self.residual, self.direction)
        self.needs_factor = True
        return False

    cdef void factor_face(self) noexcept nogil:
        cholesky(self.size, self.gram, padded(self.size))  # a dependent variable gets the coefficient zero
        copy(self.size, self.target, self.x)
        cholesky_solve(self.size, self.gram, padded(self.size), self.x)
        self.flops += self.size * self.size * (24.0 + self.size / 2.0)

    cdef bint move_on_face(self, bint cautious) noexcept nogil:
        """Move beta to x, or if ``cautious`` to the first change of sign. Says whether any sign changed."""
        cdef Py_ssize_t a, i
        cdef double step = 1.0
        cdef bint crossed = False
        for a in range(self.size):
            i = self.face[a]
            self.product[a] = 2.0  # the step at which the coefficient reaches zero
            if self.x[a] * self.beta[i] < 0.0 and self.penalty[i] > 0.0:
                crossed, self.product[a] = True, self.beta[i] / (self.beta[i] - self.x[a])
                if cautious:
                    step = min(step, self.product[a])
        for a in range(self.size):
            i = self.face[a]
            self.x[a] += (1.0 - step) * (self.beta[i] - self.x[a])
            self.beta[i] = self.x[a] = self.x[a] if self.product[a] > step else 0.0
        return crossed

    cdef double admit_violators(self) noexcept nogil:
        """Take a coordinate step in each zero coefficient that should not be. Returns the worst violation."""
        cdef Py_ssize_t i
        cdef double slope, excess, worst = 0.0
        for i in range(self.n):
            slope = self.y[i] - self.fitted[i]
            excess = fabs(slope) - self.penalty[i]
            if (excess > 0.0) & (self.beta[i] == 0.0):
                worst = max(worst, excess)
                self.beta[i] = copysign(excess, slope) / self.W[i * self.ld + i]
                axpy(self.n, self.beta[i], self.W + i * self.ld, self.fitted)
        return worst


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
