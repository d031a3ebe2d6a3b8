"""A statement's risks under a detector, and the scores of its choices under multipliers.

A *choice* is an entry of T. Under multipliers for the rows each choice has a *score*, and the best detector
takes the least score of each outcome.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.blas cimport gemv_transposed
from convexdet._core.linalg.simd cimport Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, dot_abs, fill, max_abs, minimum

from numpy import empty

cdef double LEAST_UNIT = 1e-280  # so that a risk in these units cannot overflow
# In a row of both signs, large errors can cancel to less than tiny ones come to. If units that suit the tiny
# ones fail for that reason, the row's unit is kept above this share of its ceiling.
cdef double LENIENT_SIZE = 1e-3
cdef double AT_BOUND = 1.0 + 1e-10  # a row that meets a large bound is not the worst by its rounding alone


@cython.final
cdef class Risks(Statement):
    cdef void set_prices(self, const double* multiplier) noexcept nogil:
        cdef Py_ssize_t p, i, m = self.m
        cdef double price
        clear(2 * m * self.sources, self.prices)
        self.prices_cancel = False
        for p in range(self.parts):
            for i in range(m):
                price = multiplier[self.row[p]] * self.loss[p * m + i]
                self.prices[i * self.sources + self.source[p]] += price
                self.prices[(m + i) * self.sources + self.source[p]] += fabs(price)
                self.prices_cancel |= price < 0.0

    cdef void score(self, Py_ssize_t first, Py_ssize_t size, bint with_magnitudes) noexcept nogil:
        """Score a batch of outcomes at the prices, barred choices at +inf."""
        cdef Py_ssize_t i, sources = self.sources
        cdef double* out
        for i in range(2 * self.m if with_magnitudes else self.m):
            out = self.scores + i * BATCH  # the magnitudes follow the scores
            if i >= self.m and not self.prices_cancel:
                copy(size, out - self.m * BATCH, out)
            else:
                clear(size, out)
                gemv_transposed(sources, size, 1.0, self.Q + first, self.n, self.prices + i * sources, out)
        for i in range(self.m if self.barred != NULL else 0):
            bar(size, self.barred + i * self.n + first, self.scores + i * BATCH)

    cdef void tally(self, const double* T, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
        """Add a batch of outcomes to D; the first batch starts it afresh."""
        cdef Py_ssize_t i, c
        if first == 0:
            clear(self.m * self.sources, self.D)
        for c in range(self.sources):
            for i in range(self.m):
                self.D[i * self.sources + c] += dot(size, T + i * self.n + first, self.Q + c * self.n + first)

    cdef void add_up(self) noexcept nogil:
        """The rows' risks, from D."""
        cdef Py_ssize_t p, i
        cdef double term
        clear(self.rows, self.risk)
        clear(self.rows, self.gross)
        for p in range(self.parts):
            for i in range(self.m):
                term = self.loss[p * self.m + i] * self.D[i * self.sources + self.source[p]]
                self.risk[self.row[p]] += term
                self.gross[self.row[p]] += fabs(term)

    cdef void evaluate(self, const double* T) noexcept nogil:
        cdef Py_ssize_t batch
        for batch in range(batches(self.n)):
            self.tally(T, batch * BATCH, batch_size(self.n, batch))
        self.add_up()

    cdef object scenario_D(self):
        cdef Py_ssize_t i, c, m = self.m, sources = self.sources
        D = empty((sources // m, m, m))
        cdef double* entries = write_doubles(D, sources * m)
        for c in range(sources):
            for i in range(m):
                entries[(c // m * m + i) * m + c % m] = self.D[i * sources + c]
        return D

    cdef void line(self, Py_ssize_t decision, Py_ssize_t outcome, double* out) noexcept nogil:
        """What one choice adds to each row."""
        cdef Py_ssize_t p, m = self.m, n = self.n
        cdef const double* loss = self.loss + decision
        clear(self.rows, out)
        for p in range(self.parts):
            if loss[p * m] != 0.0:  # on a face, few are
                out[self.row[p]] += loss[p * m] * self.Q[self.source[p] * n + outcome]

    cdef double choose_units(self, bint generous) noexcept nogil:
        """Units in which the risks that can bind are near one; returns the largest factor by which one moved.

        A limit on a sum of positive terms is its own unit. Other rows take theirs from the present detector,
        or if ``generous`` from the worst one.
        """
        cdef Py_ssize_t r, a
        cdef double unit, moved = 1.0
        replace_unit(&self.objective_unit, objective_size(self, generous), &moved)
        for a in range(self.levels):
            self.level_unit[a] = self.known_unit[a] or self.objective_unit
        for r in range(self.rows):
            unit = dot_abs(self.levels, self.coupling + r * self.levels, self.level_unit)
            unit += fabs(self.bound[r])
            if self.is_signed[r]:
                unit += max(self.gross[r], least_size(self, r, generous))
            replace_unit(&self.row_unit[r], unit, &moved)
        return moved

    cdef double magnitude(self, const double* multiplier) noexcept nogil:
        """The size of the terms of the Lagrangian at D."""
        return dot_abs(self.rows, multiplier, self.gross)

    cdef double mean_error(self) noexcept nogil:
        """At D, over the sources."""
        cdef Py_ssize_t i, c
        cdef double error = 0.0
        for i in range(self.m):
            for c in range(self.sources):
                error += self.D[i * self.sources + c] if c % self.m != i else 0.0
        return error / self.sources


cdef Risks new_risks(Statement statement, bint lenient):
    """``lenient`` gives up the last digits of tiny biases and of limits."""
    cdef Risks self = Risks.__new__(Risks)
    cdef Py_ssize_t k
    self.share(statement)
    self.memory, self.is_lenient, self.is_on_face = Arena.__new__(Arena), lenient, self.known_unit[0] > 0.0
    self.alternatives = (self.m - 1) * self.n
    for k in range(self.m * self.n if self.barred != NULL else 0):
        self.alternatives -= self.barred[k]
    prepare(self)
    return self


cdef int prepare(Risks risks) except -1:
    cdef Arena memory = risks.memory
    cdef Py_ssize_t p, c, m = risks.m, rows = risks.rows
    risks.prices, risks.D = memory.doubles(2 * m * risks.sources), memory.doubles(m * risks.sources)
    risks.risk, risks.gross, risks.ceiling = memory.doubles(rows), memory.doubles(rows), memory.doubles(rows)
    risks.row_unit, risks.level_unit = memory.doubles(rows), memory.doubles(risks.levels)
    risks.scores = memory.doubles(2 * m * BATCH)
    risks.magnitudes = risks.scores + m * BATCH
    risks.is_signed, risks.mass = memory.flags(rows), memory.doubles(risks.n)
    for p in range(risks.parts):
        risks.ceiling[risks.row[p]] += max_abs(m, risks.loss + p * m)
        risks.is_signed[risks.row[p]] |= minimum(m, risks.loss + p * m) < 0.0
    for c in range(risks.sources):
        axpy(risks.n, 1.0 / risks.sources, risks.Q + c * risks.n, risks.mass)
    fill(rows, 1.0, risks.row_unit)
    risks.objective_unit = 1.0
    risks.choose_units(True)
    return 0


cdef double objective_size(Risks risks, bint generous) noexcept nogil:
    """The size of the terms of the objective's worst row."""
    cdef Py_ssize_t r
    cdef double excess, worst = -INFINITY, size = 0.0, least = 0.0
    for r in range(risks.rows):
        if risks.start[r] > 0.0 and risks.ceiling[r] > 0.0:
            excess = risks.risk[r] - risks.bound[r] * AT_BOUND
            least = max(least, least_size(risks, r, generous))
            if excess > worst:
                worst, size = excess, risks.gross[r]
    return max(size, least)


cdef inline double least_size(Risks risks, Py_ssize_t r, bint generous) noexcept nogil:
    if generous:
        return risks.ceiling[r]
    return LENIENT_SIZE * risks.ceiling[r] if risks.is_lenient and risks.is_signed[r] else 0.0


cdef inline void replace_unit(double* unit, double size, double* moved) noexcept nogil:
    """A size of zero is exact in any unit."""
    if size > 0.0:
        size = max(size, LEAST_UNIT)
        moved[0], unit[0] = max(moved[0], size / unit[0], unit[0] / size), size


cdef vectorized bar(Py_ssize_t size, const signed char* barred, Target scores) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        scores[k] = INFINITY if barred[k] else scores[k]
