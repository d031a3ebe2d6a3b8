"""Block coordinate ascent on the dual of covariance selection (see ``gap``), for Y with a unit diagonal.

The best column j of W, given the rest, is W beta, with beta the penalized regression of variable j on the
others (Banerjee, El Ghaoui and d'Aspremont; Friedman, Hastie and Tibshirani). Column j of S is then
(-beta, 1) over the unexplained variance W_jj - beta' W beta.

W stays positive definite whatever Y's rank and however loosely a regression is solved, because W_jj is
raised above 1 whenever that variance would be too small. The excess dies out where a maximizer exists.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport LIMIT, NUMERICAL, OPTIMAL, RAISED, Status
from convexdet._core.linalg.simd cimport Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, dot, max_abs, minimum
from convexdet._core.logdet.column cimport NOISE, Column, Regression, dot_on_face, padded
from convexdet._core.logdet.gap cimport Judge

cdef double RIDGE = 0.01  # makes the first W definite, where an unpenalized edge rules out shrinking Y
cdef double MOST_SHRINKAGE = 0.5
cdef double JAMMED = 1e-13  # an unexplained variance which suggests that no feasible W is definite
cdef double LEAST_OVERSHOOT = 0.2, MOST_OVERSHOOT = 0.95  # some always pays; at 1 there is no progress
cdef double ADAPTATION = 0.3  # the part of the way to its estimated best that the overshoot moves in a sweep
cdef double FASTEST_RATE = 0.1  # no sweep is expected to gain more than a digit
cdef int PATIENCE = 25  # sweeps without a new least move, after which the overshoot is halved
cdef int MOST_SETBACKS = 12
cdef int LEAST_SWEEPS = 50, MOST_SWEEPS = 20_000
cdef Py_ssize_t COLUMNS_PER_POLL = 32
# Newton's method takes some 20 factorizations, each a third of the cube, at five times the sweeps' rate.
cdef double NEWTON_FLOPS_PER_CUBE = 1.3
cdef double FLOPS_PER_ENTRY = 16.0  # what reading and writing a column costs


@cython.final
cdef class Sweeps:
    """Leaves its answer, or its last estimate, in the judge.

    An update leaves a variable at least the fraction ``kept`` of its unexplained variance.
    """

    cdef Arena arena
    cdef Judge judge
    cdef Regression regression
    cdef Py_ssize_t n, ld
    cdef double* W
    cdef Column* columns
    cdef double kept, overshoot
    cdef double move, least_move, rate  # the norm of a sweep's change, and its ratio to the one before
    cdef double largest_change, least_variance
    cdef bint is_feasible
    cdef int idle, setbacks

    def __init__(self, Judge judge, double kept):
        cdef Py_ssize_t j, n = judge.n
        cdef double shrinkage = feasible_shrinkage(n, judge.penalty)
        self.arena, self.judge, self.regression = Arena(), judge, Regression(n)
        self.n, self.ld = n, self.regression.ld
        self.regression.W = self.W = self.arena.doubles(n * self.ld)
        self.columns = <Column*>self.arena.allocate(n, sizeof(Column))
        self.kept, self.move, self.least_move = kept, INFINITY, INFINITY
        for j in range(n):
            axpy(n, 1.0 - shrinkage, judge.Y + j * n, self.W + j * self.ld)
            self.W[j * self.ld + j] = 1.0 if shrinkage else 1.0 + RIDGE
            self.columns[j].variance, self.columns[j].moved = shrinkage or RIDGE, 1.0
            self.start_column(j)

    cdef int start_column(self, Py_ssize_t j) except -1:
        cdef Py_ssize_t i, room = 0, size = 0, n = self.n
        cdef Column* column = self.columns + j
        column.own, column.y, column.penalty = j, self.judge.Y + j * n, self.judge.penalty + j * n
        cdef const double* penalty = column.penalty
        for i in range(n):
            room += penalty[i] < INFINITY
        cdef int* face = self.arena.ints(room)
        for i in range(n):
            face[size] = i
            size += (penalty[i] == 0.0) & (i != j)
        column.face, column.size, column.beta = face, size, self.arena.doubles(room)
        column.has_kinks = size < room - 1
        return 0

    def run(self, Monitor monitor, double residual, Py_ssize_t most_unknowns):
        """Sweep until the gap is within the tolerance and inv(S) is within ``residual`` of the dual set.

        NUMERICAL means that rounding is in the way, that no maximizer seems to exist, or that Newton's
        method, which can take ``most_unknowns``, would by now have been quicker.
        """
        cdef Status status
        with nogil:
            status = self.ascend(monitor, residual, most_unknowns)
            if status != OPTIMAL:
                self.check(monitor)
        return status

    cdef Status ascend(self, Monitor monitor, double residual, Py_ssize_t most_unknowns) except RAISED nogil:
        cdef double threshold = 0.25 * residual  # on the next sweep's change; a check costs about two sweeps
        cdef int sweeps
        for sweeps in range(MOST_SWEEPS):
            if monitor.observed:
                self.check(monitor)
            if monitor.step() or self.sweep(monitor):
                return LIMIT
            if self.is_feasible and self.largest_change * self.rate <= threshold:
                if self.check(monitor) and monitor.dual_residual <= residual:
                    return OPTIMAL
                if self.largest_change <= NOISE:
                    break
                threshold = self.largest_change * self.rate * shortfall(monitor, residual)
            if self.least_variance < JAMMED or self.setbacks == MOST_SETBACKS:
                break
            if sweeps >= LEAST_SWEEPS and self.newton_is_quicker(most_unknowns):
                break
        return NUMERICAL

    cdef int sweep(self, Monitor monitor) except -1 nogil:
        """Update each column. Returns 1 if the monitor stopped it."""
        cdef Py_ssize_t j
        cdef double squares = 0.0
        self.largest_change, self.least_variance, self.is_feasible = 0.0, INFINITY, True
        for j in range(self.n):
            if (j + 1) % COLUMNS_PER_POLL == 0 and monitor.poll():
                return 1
            self.update_column(j)
            squares += self.columns[j].moved ** 2
        self.regression.flops += FLOPS_PER_ENTRY * self.n * self.n
        self.adapt_overshoot(sqrt(squares))
        return 0

    cdef int update_column(self, Py_ssize_t j) except -1 nogil:
        cdef Py_ssize_t i, n = self.n, ld = self.ld
        cdef Column* column = self.columns + j
        cdef double* row = self.W + j * ld
        cdef double* across = self.W + j
        cdef double* change = self.regression.fitted
        self.regression.solve(column)
        cdef double explained = dot_on_face(column, change), shift = explained - dot_on_face(column, row)
        cdef double diagonal = max(1.0, explained + self.kept * column.variance)
        column.variance = diagonal - explained
        # An overshoot g leaves a variance of at least (1 + g) ((1 - g) variance - 2 g beta' change).
        cdef double safe = column.variance / (column.variance + 4.0 * fabs(shift))
        change[j] = row[j]
        overshoot_to(padded(n), 1.0 + min(self.overshoot, safe) if diagonal == row[j] else 1.0, change, row)
        row[j] = diagonal
        for i in range(n):
            across[i * ld] = row[i]
        column.moved = sqrt(dot(padded(n), change, change) / n)
        self.largest_change = max(self.largest_change, max_abs(padded(n), change))
        self.least_variance = min(self.least_variance, column.variance)
        self.is_feasible &= diagonal == 1.0
        return 0

    cdef void adapt_overshoot(self, double move) noexcept nogil:
        """Over-relaxation pays the more, the slower the convergence: the squared rate did best in trials."""
        self.rate, self.move = min(max(move / self.move, FASTEST_RATE), 1.0), max(move, NOISE)
        self.idle = 0 if move < self.least_move or not self.is_feasible else self.idle + 1
        self.least_move = min(self.least_move, move)
        if self.idle == PATIENCE:
            self.idle, self.least_move, self.setbacks = 0, move, self.setbacks + 1
        self.overshoot += ADAPTATION * (self.rate * self.rate - self.overshoot)
        self.overshoot = min(max(self.overshoot, LEAST_OVERSHOOT), MOST_OVERSHOOT * 0.5 ** self.setbacks)

    cdef bint newton_is_quicker(self, Py_ssize_t most_unknowns) noexcept nogil:
        cdef Py_ssize_t j
        cdef double unknowns = self.n
        for j in range(self.n):
            unknowns += 0.5 * self.columns[j].size
        return unknowns <= most_unknowns and self.regression.flops > NEWTON_FLOPS_PER_CUBE * unknowns ** 3

    cdef bint check(self, Monitor monitor) noexcept nogil:
        """Judge the S that the regressions give. Each entry has two estimates, and is zero if either is."""
        cdef Py_ssize_t i, j, a, n = self.n
        cdef double* S = self.judge.S
        cdef double* halves = self.judge.dual  # free until the judge is called
        cdef Column* column
        clear(n * n, S)
        clear(n * n, halves)
        for j in range(n):
            column = self.columns + j
            S[j * n + j] = 1.0 / column.variance
            for a in range(column.size):
                i = column.face[a]
                halves[j * n + i] = -0.5 * column.beta[a] * S[j * n + j]
                if i < j and (halves[i * n + j] != 0.0 or column.penalty[i] == 0.0):
                    S[i * n + j] = S[j * n + i] = halves[i * n + j] + halves[j * n + i]
        return self.judge.accepts(monitor)


cdef double feasible_shrinkage(Py_ssize_t n, const double* penalty) noexcept nogil:
    """A t for which (1 - t) Y + t I is feasible: the least penalty off the diagonal."""
    cdef Py_ssize_t i
    cdef double least = MOST_SHRINKAGE
    for i in range(1, n):
        least = min(least, minimum(i, penalty + i * n))
    return least


cdef vectorized overshoot_to(Py_ssize_t size, double step, Target change, Target row) noexcept nogil:
    """Move the row by ``step`` times its distance from ``change``, which is left holding that distance."""
    cdef Py_ssize_t i
    for i in range(size):
        change[i] -= row[i]
        row[i] += step * change[i]


cdef inline double shortfall(Monitor monitor, double residual) noexcept nogil:
    """The factor by which the error must still fall. The gap goes as its square."""
    return 0.5 * min(max(min(sqrt(monitor.tol / monitor.gap), residual / monitor.dual_residual), 1e-3), 1.0)
