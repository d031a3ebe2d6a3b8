"""Outcomes whose probabilities are proportional over all sources tell the same, and are solved for as one.

Uniform and exponential models give thousands of them, which no estimate of the multipliers can tell apart.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint64_t

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.detectors.lottery cimport spread
from convexdet._core.detectors.risks cimport Risks, new_risks
from convexdet._core.detectors.statement cimport Statement
from convexdet._core.linalg.vectors cimport axpy

from numpy import zeros

cdef Py_ssize_t FEW_CHOICES = 200  # on fewer, ties cost the simplex method little
cdef double MOST_KEPT = 0.8  # of the outcomes: merging fewer than the rest is not worth a copy of the models
cdef double PROPORTIONAL = 1e-10  # relatively: a narrow bin's difference of two CDFs is no more accurate
cdef double KEY_STEPS = 2.0 ** 28  # far coarser than that, so that few classes straddle a step
cdef double WHOLE = 1.0 - 1e-12  # a quota this near to an outcome's mass takes all of it


@cython.final
cdef class Merger:
    cdef readonly Statement statement  # on the classes
    cdef Statement whole
    cdef Arena memory
    cdef double* mass  # of each outcome, over all sources
    cdef Py_ssize_t* label  # its class

    def expand(self, class_T):
        """T, and each scenario's D. A class's outcomes are decided one by one, so few are randomized."""
        cdef Py_ssize_t i, k, c, m = self.whole.m, n = self.whole.n, classes = self.statement.n
        cdef const double* share = read_doubles(class_T, m * classes)
        cdef double* quota = self.memory.doubles(classes * m)
        cdef Py_ssize_t* likeliest = self.memory.indices(classes)  # it takes what the quotas leave
        T = zeros((m, n))
        cdef double* chance = write_doubles(T, m * n)
        for k in range(n):
            quota[self.label[k] * m] += self.mass[k]
        for c in range(classes):
            for i in range(m - 1, -1, -1):
                quota[c * m + i] = quota[c * m] * share[i * classes + c]
                if share[i * classes + c] > share[likeliest[c] * classes + c]:
                    likeliest[c] = i
            quota[c * m + likeliest[c]] = 0.0
        for k in range(n):
            c = self.label[k]
            chance[likeliest[c] * n + k] = take_quotas(m, n, self.mass[k], quota + c * m, chance + k)
        cdef Risks risks = new_risks(self.whole, False)
        risks.evaluate(chance)
        return T, risks.scenario_D()


def merge_outcomes(Statement whole not None):
    """A `Merger`, or None if few outcomes are alike."""
    if whole.m * whole.n <= FEW_CHOICES:
        return None
    cdef Merger self = Merger.__new__(Merger)
    self.whole, self.memory = whole, Arena.__new__(Arena)
    self.mass, self.label = self.memory.doubles(whole.n), self.memory.indices(whole.n)
    cdef Py_ssize_t classes = find_classes(whole, self.mass, self.label)
    if classes > MOST_KEPT * whole.n:
        return None
    self.statement = on_classes(whole, self.label, classes)
    return self


cdef Py_ssize_t find_classes(Statement whole, double* mass, Py_ssize_t* label) except -1:
    """Compare each outcome with the last one whose direction had the same key. Counts the classes."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t c, k, slot, n = whole.n, classes = 0
    cdef double* weighted = memory.doubles(n)
    cdef uint64_t* keys = <uint64_t*>memory.allocate(n, sizeof(uint64_t))
    cdef Py_ssize_t* holder = memory.indices(n)  # of each slot, from 1
    cdef uint64_t key
    for c in range(whole.sources):
        axpy(n, 1.0, whole.Q + c * n, mass)
        axpy(n, spread(<unsigned int>(c * c + 1)), whole.Q + c * n, weighted)
    for k in range(n):
        key = <uint64_t>(KEY_STEPS * (weighted[k] / mass[k])) if mass[k] > 0.0 else 0
        slot = (key * 11400714819323198485ULL >> 32) * n >> 32  # Fibonacci hashing
        if holder[slot] and keys[slot] == key and are_proportional(whole, mass, k, holder[slot] - 1):
            label[k] = label[holder[slot] - 1]
        else:
            label[k], holder[slot], keys[slot] = classes, k + 1, key
            classes += 1
    return classes


cdef bint are_proportional(Statement whole, const double* mass, Py_ssize_t a, Py_ssize_t b) noexcept:
    if mass[a] == 0.0 or mass[b] == 0.0:
        return mass[a] == mass[b]
    cdef Py_ssize_t c
    cdef double first, second
    for c in range(whole.sources):
        first, second = whole.Q[c * whole.n + a] / mass[a], whole.Q[c * whole.n + b] / mass[b]
        if fabs(first - second) > PROPORTIONAL * first:
            return False
    return True


cdef Statement on_classes(Statement whole, const Py_ssize_t* label, Py_ssize_t classes):
    cdef Statement merged = whole.extended(0, 0, 0)
    cdef Py_ssize_t c, i, k, n = whole.n
    merged.n, merged.Q = classes, merged.memory.doubles(whole.sources * classes)
    for c in range(whole.sources):
        for k in range(n):
            merged.Q[c * classes + label[k]] += whole.Q[c * n + k]
    if whole.barred != NULL:
        merged.barred = merged.memory.flags(whole.m * classes)
        for i in range(whole.m):
            for k in range(n):
                merged.barred[i * classes + label[k]] |= whole.barred[i * n + k]
    return merged


cdef double take_quotas(Py_ssize_t m, Py_ssize_t n, double mass, double* quota, double* chance) noexcept:
    """Give an outcome to the decisions that have some quota left, and return the chance that is left over."""
    cdef Py_ssize_t i
    cdef double free = 1.0
    for i in range(m if mass > 0.0 else 0):
        if quota[i] > 0.0:
            chance[i * n] = free if quota[i] >= WHOLE * free * mass else quota[i] / mass
            quota[i] = quota[i] - free * mass if WHOLE * quota[i] > free * mass else 0.0
            free -= chance[i * n]
    return free
