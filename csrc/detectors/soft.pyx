"""The detector that takes each choice with a chance in proportion to exp(-score / (tau w)).

An outcome's *width* w is the size of its best score, so the softening is relative however small the risks
are. Its *doubt* is the chance of any decision but the best.
"""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.detectors.risks cimport BATCH, batch_size, batches
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vector_exp, vector_log, vectorized
from convexdet._core.linalg.vectors cimport dot, total

cdef double WIDTH_BY_MASS = 1e-4  # an outcome whose best choice is free still has this much of its share
cdef double LEAST_WIDTH = 1e-280  # so that 1 / (tau w) is finite
cdef double LIGHT = 1e-6  # an outcome this much narrower than the average hardly counts as doubtful


@cython.final
cdef class SoftDetector:
    cdef void fit_widths(self, const double* multiplier) noexcept nogil:
        cdef Py_ssize_t batch, first, size, n = self.risks.n
        self.risks.set_prices(multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            self.risks.score(first, size, True)
            size_of_best(
                self.risks.m, size, self.risks.scores, self.risks.magnitudes, self.work, self.width + first
            )
        self.scale = total(n, self.width) or self.risks.objective_unit
        widen(n, WIDTH_BY_MASS * self.scale, self.risks.mass, self.width)

    cdef double decide(self, const double* multiplier) noexcept nogil:
        """Set T, its risks and its doubts, and return the smoothed dual."""
        cdef Py_ssize_t batch, first, size, n = self.risks.n
        cdef double dual = -dot(self.risks.rows, multiplier, self.risks.bound)
        cdef double* minimum = self.work
        cdef double* doubt = self.work + BATCH
        self.risks.set_prices(multiplier)
        self.softness = self.doubtful = 0.0
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            self.risks.score(first, size, False)
            soft_minima(
                self.risks.m, size, n, self.tau, self.risks.scores, self.width + first, self.T + first,
                minimum, doubt, self.work + 2 * BATCH,
            )
            dual += total(size, minimum)
            self.softness += dot(size, self.width + first, doubt) / self.scale
            discount_light(size, n / (LIGHT * self.scale), self.width + first, doubt)
            self.doubtful += total(size, doubt)
            self.risks.tally(self.T, first, size)
        self.risks.add_up()
        return dual


cdef SoftDetector new_soft_detector(Risks risks, double* T, double tau):
    cdef SoftDetector self = SoftDetector.__new__(SoftDetector)
    self.risks, self.T, self.tau = risks, T, tau
    self.width, self.work = risks.memory.doubles(risks.n), risks.memory.doubles(3 * BATCH)
    return self


cdef vectorized size_of_best(
    Py_ssize_t m, Py_ssize_t size, Source scores, Source magnitudes, Target least, Target out
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double magnitude
    for k in range(size):
        least[k] = INFINITY
    for i in range(m):
        for k in range(size):
            magnitude = magnitudes[i * BATCH + k]
            out[k] = magnitude if scores[i * BATCH + k] < least[k] else out[k]
            least[k] = smaller(least[k], scores[i * BATCH + k])


cdef vectorized widen(Py_ssize_t n, double per_mass, Source mass, Target width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        width[k] = larger(width[k] + per_mass * mass[k], LEAST_WIDTH)


cdef vectorized soft_minima(
    Py_ssize_t m, Py_ssize_t size, Py_ssize_t n, double tau, Source scores, Source width, Target T,
    Target minimum, Target doubt, Target factor,
) noexcept nogil:
    """minimum = -tau w log sum_i exp(-score_i / (tau w)), with T its derivative by the scores."""
    cdef Py_ssize_t i, k
    for k in range(size):
        minimum[k], factor[k], doubt[k] = scores[k], 1.0 / (tau * width[k]), 0.0
    for i in range(1, m):
        for k in range(size):
            minimum[k] = smaller(minimum[k], scores[i * BATCH + k])
    for i in range(m):
        for k in range(size):
            T[i * n + k] = vector_exp((minimum[k] - scores[i * BATCH + k]) * factor[k])
            doubt[k] += T[i * n + k]
    for k in range(size):
        minimum[k] -= tau * width[k] * vector_log(doubt[k])
        factor[k] = 1.0 / doubt[k]
        doubt[k] = 1.0 - factor[k]
    for i in range(m):
        for k in range(size):
            T[i * n + k] *= factor[k]


cdef vectorized discount_light(Py_ssize_t size, double per_light, Source width, Target doubt) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        doubt[k] *= smaller(width[k] * per_light, 1.0)
