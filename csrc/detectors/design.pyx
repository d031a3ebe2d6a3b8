"""A design from start to end: estimate the multipliers, freeze the clear decisions, solve the rest, verify."""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt

from convexdet._core.base.arrays cimport array_data, new_array, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, RAISED, RUNNING, Status
from convexdet._core.detectors.restricted cimport Restricted, new_restricted
from convexdet._core.detectors.risks cimport BATCH, Risks, batches
from convexdet._core.detectors.smoothed cimport SmoothedDual, new_smoothed_dual
from convexdet._core.freeze.loop cimport Freezable, freeze_and_verify
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vector_log, vectorized
from convexdet._core.linalg.vectors cimport copy, dot, dot_abs, total

import numpy as np

cdef object empty = np.empty, zeros = np.zeros
cdef Py_ssize_t FEW_CHOICES = 150
cdef double KEEP = 10
cdef double UNIT_DRIFT = 100.0
cdef double TIED = 1e-11
cdef double UNFELT = 1e-13
cdef double MATERIAL = 1e-9
cdef double PROOF_ROUNDING = 1e-13
cdef double GOLDEN = 0.6180339887498949
cdef int MOST_RESCALINGS = 40


@cython.final
cdef class Design(Freezable):
    cdef Risks risks
    cdef readonly object rule
    cdef double* T
    cdef double* multiplier
    cdef double* level
    cdef SmoothedDual smoothed
    cdef signed char* is_released  # for each choice
    cdef signed char* is_open  # for each outcome
    cdef Py_ssize_t* open_outcomes
    cdef Py_ssize_t opened, listed
    cdef double* scores
    cdef double* magnitudes
    cdef double* work
    cdef double excess, least_total

    def __init__(self, statement):
        cdef Risks risks = Risks(statement)
        cdef Arena memory = risks.memory
        self.risks, self.terms, self.rule = risks, risks.m * risks.n, zeros((risks.m, risks.n))
        self.T = write_doubles(self.rule, self.terms)
        self.multiplier, self.level = memory.doubles(risks.rows), memory.doubles(risks.levels)
        self.is_released, self.is_open = memory.flags(self.terms), memory.flags(risks.n)
        self.open_outcomes = memory.indices(risks.n)
        self.scores, self.magnitudes = memory.doubles(risks.m * BATCH), memory.doubles(risks.m * BATCH)
        self.work = memory.doubles(4 * BATCH)

    def solve(self, Monitor monitor):
        """Returns the status. Then ``rule`` is T, or the best guess at it."""
        cdef Status status = RUNNING
        cdef Py_ssize_t keep = self.terms
        with nogil:
            self.start()
        if count_alternatives(self.risks) > FEW_CHOICES:
            self.smoothed = new_smoothed_dual(self.risks, self.T, self.multiplier)
            with nogil:
                status = self.smoothed.estimate(monitor)
            doubtful = self.smoothed.doubtful
            keep = 30 + <Py_ssize_t>min(KEEP * doubtful, 2 * KEEP * sqrt(self.risks.rows * doubtful))
        if status == LIMIT or status == INFEASIBLE and self.proves_infeasible(NULL):
            return <int>status
        status = freeze_and_verify(self, keep, monitor)
        with nogil:
            if status == INFEASIBLE and not self.proves_infeasible(NULL):
                status = NUMERICAL
            elif status == OPTIMAL and not self.is_optimal(monitor):
                status = NUMERICAL
        return <int>status

    @property
    def multipliers(self):
        return new_array(self.multiplier, self.risks.rows)

    @property
    def D(self):
        """T Q', with a column for each source."""
        self.risks.evaluate(self.T)
        return new_array(self.risks.D, self.risks.m * self.risks.sources).reshape(self.risks.m, -1)

    @property
    def level_units(self):
        return new_array(self.risks.level_unit, self.risks.levels)

    def optimal_face(self, double worth):
        """The barred choices and the tight rows that describe all optimal detectors; None if T is the only one.

        A choice whose extra cost is lost in rounding counts as optimal if its outcome's mass matters beside
        ``worth``.
        """
        cdef Py_ssize_t r, n = self.risks.n, m = self.risks.m, batch, first, size, freedom = self.risks.levels - n
        barred, tight = empty((m, n), bool), empty(self.risks.rows, bool)
        cdef signed char* is_barred = <signed char*>array_data(barred, "?", 1, -1, True)
        cdef signed char* is_tight = <signed char*>array_data(tight, "?", 1, -1, True)
        cdef double magnitude = self.risks.magnitude(self.multiplier)
        cdef Py_ssize_t i, k
        cdef double extra, mass
        with nogil:
            for r in range(self.risks.rows):
                is_tight[r] = self.multiplier[r] * self.risks.row_unit[r] > TIED * self.risks.objective_unit
                freedom -= is_tight[r]
            for batch in range(batches(n)):
                first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
                self.compare(first, size)
                for i in range(m):
                    for k in range(size):
                        extra, mass = self.scores[i * BATCH + k], self.risks.mass[first + k]
                        is_barred[i * n + first + k] = (self.T[i * n + first + k] == 0.0) & (
                            (extra > self.magnitudes[i * BATCH + k] + (UNFELT * magnitude / n) * (mass * n > MATERIAL * worth))
                            | (mass == 0.0)
                        )
                        freedom += 1 - is_barred[i * n + first + k]
        return (barred, tight) if freedom > 0 else None

    cdef void start(self) noexcept nogil:
        """Multipliers that make each limit about as weighty as the objective, and their best decisions."""
        cdef Py_ssize_t r
        cdef double size = 0.0
        copy(self.risks.rows, self.risks.start, self.multiplier)
        self.decide()
        size = self.risks.magnitude(self.multiplier) or self.risks.objective_unit
        cdef bint limited = False
        for r in range(self.risks.rows):
            if self.multiplier[r] == 0.0 and not self.risks.is_equality[r]:
                self.multiplier[r], limited = size / (self.risks.rows * self.risks.row_unit[r]), True
        if limited:
            self.decide()

    cdef void decide(self) noexcept nogil:
        cdef Py_ssize_t batch, first, size, n = self.risks.n
        self.risks.set_prices(self.multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
            self.risks.score(first, size, self.scores, NULL)
            take_least(self.risks.m, size, n, self.scores, self.work, self.work + BATCH, self.T + first)
            self.risks.tally(self.T, first, size)
        self.risks.add_up()

    cdef int freeze(self, double* margin) except -1 nogil:
        cdef Py_ssize_t i, k, batch, first, size, n = self.risks.n, m = self.risks.m
        if self.smoothed is None:
            for k in range(self.terms):
                margin[k] = INFINITY if self.T[k] or self.risks.barred != NULL and self.risks.barred[k] else 1.0
            return 0
        self.risks.set_prices(self.multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
            self.risks.score(first, size, self.scores, NULL)
            draw_decisions(
                m, first, size, n, self.smoothed.tau, n / self.smoothed.scale, self.scores,
                self.smoothed.width + first, self.work, self.work + BATCH, self.T + first, margin + first,
            )
            self.risks.tally(self.T, first, size)
        self.risks.add_up()
        return 0

    cdef Status solve_released(self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor) except RAISED:
        """Solve again whenever the answer shows that the units were far off."""
        cdef Restricted restricted
        cdef Status status
        cdef bint generous = False
        cdef Py_ssize_t k
        self.release(released, count)
        self.risks.choose_units(False)
        for _ in range(MOST_RESCALINGS):
            restricted = new_restricted(self.risks, self.T, self.opened, count)
            with nogil:
                for k in range(self.opened):
                    restricted.open(self.open_outcomes[k], self.is_released)
            status = restricted.solve(self.multiplier, self.level, monitor)
            if status == LIMIT or status != OPTIMAL and generous:
                return status
            generous = status != OPTIMAL
            with nogil:
                self.risks.evaluate(self.T)
            if self.risks.choose_units(generous) < UNIT_DRIFT and not generous:
                return status
        return status

    cdef void release(self, const Py_ssize_t* released, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, j, k, n = self.risks.n
        for j in range(self.listed, count):
            self.is_released[released[j]], k = True, released[j] % n
            if not self.is_open[k]:
                self.is_open[k], self.open_outcomes[self.opened] = True, k
                self.opened += 1
                for i in range(self.risks.m):
                    self.is_released[i * n + k] |= self.T[i * n + k] > 0.0
        self.listed = count

    cdef int verify(self, double* margin) except -1 nogil:
        self.price(margin)
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        cdef Py_ssize_t k
        if self.proves_infeasible(margin):
            for k in range(self.terms):
                margin[k] = INFINITY
        return True

    cdef void compare(self, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
        """Leave each choice's extra cost over the best in ``scores``, and its rounding in ``magnitudes``."""
        self.risks.score(first, size, self.scores, self.magnitudes)
        subtract_least(
            self.risks.m, size, self.risks.n, self.T + first, self.is_released + first, self.scores, self.magnitudes,
            self.work, self.work + BATCH, self.work + 2 * BATCH, self.work + 3 * BATCH,
        )

    cdef void price(self, double* margin) noexcept nogil:
        cdef Py_ssize_t i, batch, first, size, n = self.risks.n
        cdef double unfelt = UNFELT * self.risks.magnitude(self.multiplier) / n
        self.risks.set_prices(self.multiplier)
        self.excess = self.least_total = 0.0
        for batch in range(batches(n)):
            first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
            self.compare(first, size)
            self.least_total += total(size, self.work)
            self.excess += total(size, self.work + BATCH)
            for i in range(self.risks.m if margin != NULL else 0):
                mark_wrong(
                    size, unfelt, self.scores + i * BATCH, self.magnitudes + i * BATCH, self.work + 2 * BATCH,
                    margin + i * n + first,
                )

    cdef bint proves_infeasible(self, double* margin) noexcept nogil:
        """Whether the limits' multipliers price every detector above their bounds."""
        cdef Py_ssize_t r, rows = self.risks.rows
        for r in range(rows):
            if self.risks.start[r] > 0.0:
                self.multiplier[r] = 0.0
        self.price(margin)
        return self.least_total - dot(rows, self.multiplier, self.risks.bound) > PROOF_ROUNDING * (
            fabs(self.least_total) + dot_abs(rows, self.multiplier, self.risks.bound)
        )

    cdef bint is_optimal(self, Monitor monitor) noexcept nogil:
        cdef Py_ssize_t r, levels = self.risks.levels
        cdef double slack, error = 0.0
        if self.listed == self.terms:
            self.price(NULL)
        monitor.gap, monitor.primal_residual, monitor.dual_residual = self.excess, 0.0, 0.0
        for r in range(self.risks.rows):
            slack = self.risks.bound[r] - self.risks.risk[r] - dot(levels, self.risks.coupling + r * levels, self.level)
            monitor.gap += fabs(self.multiplier[r] * slack)
            slack = -fabs(slack) if self.risks.is_equality[r] else slack
            monitor.primal_residual = max(monitor.primal_residual, -slack)
            error = max(error, -slack / self.risks.row_unit[r])
        monitor.objective = dot(levels, self.risks.cost, self.level)
        return error <= monitor.tol and monitor.gap <= monitor.tol * max(self.risks.magnitude(self.multiplier), self.risks.objective_unit)


cdef Py_ssize_t count_alternatives(Risks risks) noexcept nogil:
    cdef Py_ssize_t k, count = (risks.m - 1) * risks.n
    for k in range(risks.m * risks.n if risks.barred != NULL else 0):
        count -= risks.barred[k]
    return count


cdef vectorized take_least(
    Py_ssize_t m, Py_ssize_t size, Py_ssize_t n, Source scores, Target least, Target best, Target T
) noexcept nogil:
    cdef Py_ssize_t i, k
    for k in range(size):
        least[k], best[k] = scores[k], 0.0
    for i in range(1, m):
        for k in range(size):
            best[k] = <double>i if scores[i * BATCH + k] < least[k] else best[k]
            least[k] = smaller(least[k], scores[i * BATCH + k])
    for i in range(m):
        for k in range(size):
            T[i * n + k] = 1.0 if best[k] == <double>i else 0.0


cdef inline double spread(Py_ssize_t k) noexcept nogil:
    """The k-th of a sequence that covers (0, 1) evenly."""
    return (<int>(<unsigned int>k * 2654435769U >> 1) + 0.5) / 2147483648.0


cdef vectorized draw_decisions(
    Py_ssize_t m, Py_ssize_t first, Py_ssize_t size, Py_ssize_t n, double tau, double per_mean_width, Source scores,
    Source width, Target least, Target draw, Target T, Target margin,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double before, distance
    for k in range(size):
        least[k], draw[k] = INFINITY, spread(first + k)
    for i in range(m):
        for k in range(size):
            least[k] = smaller(least[k], scores[i * BATCH + k])
    for i in range(m):
        for k in range(size):
            before = draw[k]
            draw[k] -= T[i * n + k]
            T[i * n + k] = 1.0 if (before > 0.0) & (draw[k] <= 0.0) else 0.0
            distance = (scores[i * BATCH + k] - least[k]) / (tau * width[k]) + vector_log(
                spread((first + k) * (first + k + i)) / (per_mean_width * width[k])
            )
            margin[i * n + k] = INFINITY if T[i * n + k] != 0.0 else larger(distance + 50.0, 1.0)


cdef vectorized subtract_least(
    Py_ssize_t m, Py_ssize_t size, Py_ssize_t n, Source T, const signed char* is_released, Target scores,
    Target magnitudes, Target least, Target excess, Target least_used, Target magnitude_used,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double extra
    for k in range(size):
        least[k], excess[k], least_used[k], magnitude_used[k] = INFINITY, 0.0, INFINITY, 0.0
    for i in range(m):
        for k in range(size):
            least[k] = smaller(least[k], scores[i * BATCH + k])
            magnitude_used[k] += T[i * n + k] * magnitudes[i * BATCH + k]
    for i in range(m):
        for k in range(size):
            extra = scores[i * BATCH + k] - least[k]
            scores[i * BATCH + k] = extra
            magnitudes[i * BATCH + k] = TIED * (magnitudes[i * BATCH + k] + magnitude_used[k])
            excess[k] += T[i * n + k] * extra if T[i * n + k] > 0.0 else 0.0
            least_used[k] = smaller(least_used[k], extra if (T[i * n + k] > 0.0) | (is_released[i * n + k] != 0) else INFINITY)


cdef vectorized mark_wrong(
    Py_ssize_t size, double unfelt, Source extra, Source rounding, Source least_used, Target margin
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double distance
    for k in range(size):
        distance = -1.0 / margin[k] if margin[k] < 0.0 else margin[k]
        margin[k] = -1.0 / distance if extra[k] + rounding[k] + unfelt < least_used[k] else distance
