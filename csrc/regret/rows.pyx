"""Summaries of each row of a table of costs, without forming the table of regrets."""

from libc.math cimport INFINITY

from convexdet._core.base.arrays cimport new_array, read_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport maximum, minimum, total


def extremes(costs, optimal):
    """Each row's largest cost and largest regret, and the least regret of all."""
    cdef Py_ssize_t row, rows = len(costs), size = len(optimal)
    cdef const double* table = read_doubles(costs, rows * size)
    cdef const double* least_costs = read_doubles(optimal, size)
    cdef Arena arena = Arena()
    cdef double* regrets = arena.doubles(size)
    cdef double* largest_costs = arena.doubles(rows)
    cdef double* largest_regrets = arena.doubles(rows)
    cdef double least_regret = INFINITY
    for row in range(rows):
        subtract(size, table + row * size, least_costs, regrets)
        largest_costs[row] = maximum(size, table + row * size)
        largest_regrets[row] = max(maximum(size, regrets), 0.0)
        least_regret = smaller(least_regret, minimum(size, regrets))
    return new_array(largest_costs, rows), new_array(largest_regrets, rows), least_regret


def mean_regrets(costs, optimal, probabilities):
    """Each row's expected regret. An infinite cost does not count where it has no probability."""
    cdef Py_ssize_t row, rows = len(costs), size = len(optimal)
    cdef const double* table = read_doubles(costs, rows * size)
    cdef const double* least_costs = read_doubles(optimal, size)
    cdef const double* weights = read_doubles(probabilities, size)
    cdef Arena arena = Arena()
    cdef double* terms = arena.doubles(size)
    cdef double* means = arena.doubles(rows)
    for row in range(rows):
        weigh_regrets(size, table + row * size, least_costs, weights, terms)
        means[row] = total(size, terms)
    return new_array(means, rows)


cdef vectorized subtract(Py_ssize_t size, Source costs, Source optimal, Target regrets) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        regrets[k] = costs[k] - optimal[k]


cdef vectorized weigh_regrets(
    Py_ssize_t size, Source costs, Source optimal, Source weights, Target terms
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double term
    for k in range(size):
        term = weights[k] * (costs[k] - optimal[k])
        terms[k] = term if term > 0 else 0.0  # which also drops the NaN of 0 × inf
