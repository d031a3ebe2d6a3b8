"""The goals of designs as statements, and what an answer to one says about its goal.

``models`` is an array of scenarios by outcomes by hypotheses. ``loss[i, j]`` is the cost of deciding i when j
is true.
"""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.detectors.statement cimport Statement, new_statement
from convexdet._core.linalg.blas cimport transpose
from convexdet._core.linalg.vectors cimport copy, max_abs, maximum, minimum, scale, total

from numpy import zeros

cdef Py_ssize_t MOST_SIGN_PATTERNS = 32  # more rows for a scenario cost more than a level for each hypothesis


def state_risk(models, loss, prior):
    """Minimize the largest risk over the scenarios: of any hypothesis, or on average under ``prior``."""
    cdef Statement self = with_sources(models)
    cdef Py_ssize_t c, s, m = self.m, count = self.sources // m
    cdef double* least = self.memory.doubles(m)
    cdef const double* extra = above_least(self, loss, least)
    cdef const double* weights
    if prior is None:
        self = under_one_level(self, self.sources, self.sources)
        for c in range(self.sources):
            self.add_row(maximum(m, least) - least[c % m], 1.0 / self.sources, 0)
            add_risk(self, c, extra, 1.0)
        return self
    self, weights = under_one_level(self, count, self.sources), read_doubles(prior, m)
    for s in range(count):
        add_mean_risk(self, s, extra, weights, 0.0, 1.0 / count)
    return self


def state_regret(models, loss, priors, bounds):
    """Minimize the largest mean risk, each under its own prior and less its bound. One P may serve all."""
    cdef Statement self = with_sources(models)
    cdef Py_ssize_t k, m = self.m, count = len(bounds)
    cdef const double* extra = above_least(self, loss, self.memory.doubles(m))
    cdef const double* weights = read_doubles(priors, count * m)
    cdef const double* bound = read_doubles(bounds, count)
    self = under_one_level(self, count, count * m)
    for k in range(count):
        add_mean_risk(self, k % (self.sources // m), extra, weights + k * m, bound[k], 1.0 / count)
    return self


def state_bias(models, deviation, prior):
    """As `state_risk`, for the absolute values of the risks."""
    cdef Statement self = with_sources(models)
    cdef const double* loss = by_hypothesis(self, deviation)
    cdef Py_ssize_t c
    if prior is not None:
        return mean_bias(self, loss, read_doubles(prior, self.m))
    self = under_one_level(self, 2 * self.sources, 2 * self.sources)
    for c in range(self.sources):
        add_both_signs(self, c, loss, 1.0, 0.5 / self.sources, 0)
    return self


def with_limits(Statement objective not None, limits):
    """Add a row for each limit and scenario, in that order. A limit of zero bars choices instead.

    Returns None if that leaves some outcome without a decision.
    """
    cdef Py_ssize_t s, j, m = objective.m, count = objective.sources // m
    cdef Statement self = objective.extended(len(limits) * count, len(limits) * count, 0)
    cdef const double* loss
    cdef double bound
    for limit in limits:
        j, loss, bound = limit.hypothesis, read_doubles(limit.loss, m), limit.bound
        if bound == 0.0 and limit.forbids:
            bar_choices(self, j, loss)
            continue
        for s in range(count):
            self.add_row(bound, 0.0, -1)
            copy(m, loss, self.add_part(s * m + j))
    return self if self.barred == NULL or leaves_decisions(self) else None


def worst_risk(scenario_D, loss, prior, bint is_absolute):
    """The objective that `state_risk` or `state_bias` minimizes, from each scenario's D."""
    cdef Py_ssize_t s, i, j, m = len(loss), count = len(scenario_D)
    cdef const double* D = read_doubles(scenario_D, count * m * m)
    cdef const double* cost = read_doubles(loss, m * m)
    cdef const double* weights = <const double*>NULL if prior is None else read_doubles(prior, m)
    cdef double risk, value, worst = -INFINITY
    for s in range(count):
        value = -INFINITY if weights == NULL else 0.0
        for j in range(m):
            risk = 0.0
            for i in range(m):
                risk += cost[i * m + j] * D[(s * m + i) * m + j]
            risk = fabs(risk) if is_absolute else risk
            value = max(value, risk) if weights == NULL else value + weights[j] * risk
        worst = max(worst, value)
    return worst


def least_favorable(models, multipliers):
    """The prior, and the P whose columns mix the scenarios, that a multiplier for each source weighs."""
    cdef Py_ssize_t count, n, m, s, k, j
    count, n, m = models.shape
    cdef const double* entries = read_doubles(models, count * n * m)
    cdef const double* weight = read_doubles(multipliers, count * m)
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* prior = memory.doubles(m)
    cdef double* share = memory.doubles(m)
    P = zeros((n, m))
    cdef double* mixture = write_doubles(P, n * m)
    for k in range(count * m):
        prior[k % m] += weight[k]
    for s in range(count):
        for j in range(m):
            share[j] = weight[s * m + j] / prior[j] if prior[j] else 1.0 / count
        for k in range(n if max_abs(m, share) else 0):
            for j in range(m):
                mixture[k * m + j] += share[j] * entries[(s * n + k) * m + j]
    scale(m, 1.0 / total(m, prior), prior)
    return new_array(prior, m), P


cdef Statement with_sources(object models):
    cdef Py_ssize_t count, n, m, s
    count, n, m = models.shape
    cdef const double* entries = read_doubles(models, count * n * m)
    cdef Statement self = new_statement(count * m, n, m)
    for s in range(count):
        transpose(n, m, entries + s * n * m, m, self.Q + s * m * n, n)
    return self


cdef Statement under_one_level(Statement sources, Py_ssize_t rows, Py_ssize_t parts):
    cdef Statement self = sources.extended(rows, parts, 1)
    self.cost[0] = 1.0
    return self


cdef double* by_hypothesis(Statement self, object loss) except NULL:
    """The loss, with a line for each hypothesis."""
    cdef double* lines = self.memory.doubles(self.m * self.m)
    transpose(self.m, self.m, read_doubles(loss, self.m * self.m), self.m, lines, self.m)
    return lines


cdef double* above_least(Statement self, object loss, double* least) except NULL:
    """The same less what every decision pays under the hypothesis, which would swamp small differences."""
    cdef Py_ssize_t i, j, m = self.m
    cdef double* lines = by_hypothesis(self, loss)
    for j in range(m):
        least[j] = minimum(m, lines + j * m)
        for i in range(m):
            lines[j * m + i] -= least[j]
    return lines


cdef void add_risk(Statement self, Py_ssize_t source, const double* loss, double weight) noexcept:
    cdef double* part = self.add_part(source)
    copy(self.m, loss + source % self.m * self.m, part)
    scale(self.m, weight, part)


cdef void add_mean_risk(
    Statement self, Py_ssize_t scenario, const double* loss, const double* weights, double bound, double start
) noexcept:
    cdef Py_ssize_t j
    self.add_row(bound, start, 0)
    for j in range(self.m):
        add_risk(self, scenario * self.m + j, loss, weights[j])


cdef void add_both_signs(
    Statement self, Py_ssize_t source, const double* loss, double weight, double start, Py_ssize_t level
) noexcept:
    self.add_row(0.0, start, level)
    add_risk(self, source, loss, weight)
    self.add_row(0.0, start, level)
    add_risk(self, source, loss, -weight)


cdef Statement mean_bias(Statement sources, const double* loss, const double* prior):
    """A sum of absolute values is the largest of its signed sums, so each pattern of signs gets a row."""
    cdef Py_ssize_t j, s, pattern, patterns = 1, m = sources.m, count = sources.sources // m
    cdef double* weights = sources.memory.doubles(m)
    cdef Py_ssize_t* bit = sources.memory.indices(m)  # of a pattern, for a bias that can have either sign
    for j in range(m):
        if prior[j] and minimum(m, loss + j * m) < 0.0 < maximum(m, loss + j * m):
            bit[j], patterns = patterns, 2 * patterns
        if patterns > MOST_SIGN_PATTERNS:
            return mean_bias_by_levels(sources, loss, prior)
    cdef Statement self = under_one_level(sources, count * patterns, count * patterns * m)
    for s in range(count):
        for pattern in range(patterns):
            for j in range(m):
                weights[j] = -prior[j] if pattern & bit[j] or maximum(m, loss + j * m) <= 0.0 else prior[j]
            add_mean_risk(self, s, loss, weights, 0.0, 1.0 / (count * patterns))
    return self


cdef Statement mean_bias_by_levels(Statement sources, const double* loss, const double* prior):
    """A level for each source's absolute bias, and a last one above each scenario's sum of those."""
    cdef Py_ssize_t c, m = sources.m, last = sources.sources, count = last // m
    cdef Statement self = sources.extended(2 * last + count, 2 * last, last + 1)
    self.cost[last] = 1.0
    for c in range(last):
        add_both_signs(self, c, loss, prior[c % m], 0.5 / count, c)
    for c in range(last):
        if c % m == 0:
            self.add_row(0.0, 1.0 / count, last)
        self.coupling[(self.rows - 1) * self.levels + c] = 1.0
    return self


cdef int bar_choices(Statement self, Py_ssize_t hypothesis, const double* loss) except -1:
    """Bar the decisions with a loss, on each outcome that the hypothesis can produce."""
    cdef Py_ssize_t c, i, k, n = self.n
    if self.barred == NULL:
        self.barred = self.memory.flags(self.m * n)
    for i in range(self.m):
        for c in range(self.sources // self.m if loss[i] > 0.0 else 0):
            for k in range(n):
                self.barred[i * n + k] |= self.Q[(c * self.m + hypothesis) * n + k] > 0.0
    return 0


cdef bint leaves_decisions(Statement self) noexcept:
    cdef Py_ssize_t i, k, barred
    for k in range(self.n):
        barred = 0
        for i in range(self.m):
            barred += self.barred[i * self.n + k]
        if barred == self.m:
            return False
    return True
