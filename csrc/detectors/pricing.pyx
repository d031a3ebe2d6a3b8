"""Passes that price every choice, to find the best, the wrongly frozen, and the equally good."""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.detectors.risks cimport BATCH, batch_size, batches
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport total

cdef double TIED = 1e-11  # of their terms: scores this close differ only by the multipliers' rounding
cdef double UNFELT = 1e-13  # of the objective: what all outcomes together may add to it unnoticed


@cython.final
cdef class Pricing:
    cdef void take_best(self, double* T) noexcept nogil:
        """Make T the detector of least scores, and find its risks."""
        cdef Py_ssize_t batch, first, size, n = self.risks.n
        self.risks.set_prices(self.multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            self.risks.score(first, size, False)
            take_least(
                self.risks.m, size, n, self.risks.scores, self.summary.least, self.summary.excess, T + first
            )
            self.risks.tally(T, first, size)
        self.risks.add_up()

    cdef void price(self, double* margin) noexcept nogil:
        """Set the sums, and make the margins (unless NULL) of wrongly frozen choices negative."""
        cdef Py_ssize_t i, batch, first, size, n = self.risks.n
        cdef double unfelt = UNFELT * self.risks.magnitude(self.multiplier) / n
        self.risks.set_prices(self.multiplier)
        self.excess = self.least_total = 0.0
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            compare(self, first, size)
            self.least_total += total(size, self.summary.least)
            self.excess += total(size, self.summary.excess)
            for i in range(self.risks.m if margin != NULL else 0):
                mark_wrong(
                    size, unfelt, self.risks.scores + i * BATCH, self.risks.magnitudes + i * BATCH,
                    self.summary.least_open, margin + i * n + first,
                )

    cdef Py_ssize_t bar_costly(self, double least_mass, signed char* is_barred) noexcept nogil:
        """Flag the choices that no optimal detector takes, and count the others.

        A choice that is worse only by an unfelt amount is as good as the best, if its outcome has
        ``least_mass``.
        """
        cdef Py_ssize_t i, k, batch, first, size, n = self.risks.n, count = 0
        cdef double mass, allowed, unfelt = UNFELT * self.risks.magnitude(self.multiplier) / n
        cdef bint is_costly
        self.risks.set_prices(self.multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            compare(self, first, size)
            for i in range(self.risks.m):
                for k in range(size):
                    mass = self.risks.mass[first + k]
                    allowed = self.risks.magnitudes[i * BATCH + k] + (unfelt if mass > least_mass else 0.0)
                    is_costly = (self.risks.scores[i * BATCH + k] > allowed) | (mass == 0.0)
                    is_barred[i * n + first + k] = is_costly & (self.T[i * n + first + k] == 0.0)
                    count += 1 - is_barred[i * n + first + k]
        return count


cdef Pricing new_pricing(
    Risks risks, const double* T, const double* multiplier, const signed char* is_released
):
    cdef Pricing self = Pricing.__new__(Pricing)
    cdef Py_ssize_t size = batch_size(risks.n, 0)
    cdef double* lines = risks.memory.doubles(4 * size)
    self.risks, self.T, self.multiplier, self.is_released = risks, T, multiplier, is_released
    self.summary = Summary(lines, lines + size, lines + 2 * size, lines + 3 * size)
    return self


cdef void compare(Pricing self, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
    """Summarize a batch. Its scores become excesses over the least, and its magnitudes their rounding."""
    self.risks.score(first, size, True)
    subtract_least(
        self.risks.m, size, self.risks.n, self.T + first, self.is_released + first, self.risks.scores,
        self.risks.magnitudes, self.summary.least, self.summary.excess, self.summary.least_open,
        self.summary.magnitude,
    )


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


cdef vectorized subtract_least(
    Py_ssize_t m, Py_ssize_t size, Py_ssize_t n, Source T, const signed char* is_released, Target scores,
    Target magnitudes, Target least, Target excess, Target least_open, Target magnitude,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double extra, chance
    for k in range(size):
        least[k], excess[k], least_open[k], magnitude[k] = INFINITY, 0.0, INFINITY, 0.0
    for i in range(m):
        for k in range(size):
            least[k] = smaller(least[k], scores[i * BATCH + k])
            magnitude[k] += T[i * n + k] * magnitudes[i * BATCH + k]
    for i in range(m):
        for k in range(size):
            extra, chance = scores[i * BATCH + k] - least[k], T[i * n + k]
            scores[i * BATCH + k] = extra
            magnitudes[i * BATCH + k] = TIED * (magnitudes[i * BATCH + k] + magnitude[k])
            excess[k] += chance * extra if chance > 0.0 else 0.0
            extra = extra if chance + is_released[i * n + k] > 0.0 else INFINITY
            least_open[k] = smaller(least_open[k], extra)


cdef vectorized mark_wrong(
    Py_ssize_t size, double unfelt, Source extra, Source rounding, Source least_open, Target margin
) noexcept nogil:
    """A wrong choice's margin d becomes -1 / d, so those that the estimate found closest still come first.

    Multipliers from too few choices overshoot, and what they find most wrong is far from the true boundary.
    """
    cdef Py_ssize_t k
    cdef double distance
    for k in range(size):
        distance = -1.0 / margin[k] if margin[k] < 0.0 else margin[k]
        margin[k] = -1.0 / distance if extra[k] + rounding[k] + unfelt < least_open[k] else distance
