"""The closed form of a decomposable model. Two variables are joined where their entry has no penalty."""

from libc.math cimport INFINITY
from libc.string cimport memcmp

from convexdet._core.base.arrays cimport new_int_array, read_doubles, read_ints, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.cholesky cimport cholesky
from convexdet._core.logdet.inverse cimport gather_submatrix, invert_factor

import numpy as np


def perfect_order(penalty):
    """An order in which each vertex's earlier neighbours form a clique.

    It is found by maximum cardinality search (Tarjan and Yannakakis). None if a cycle has no chord, or if
    some entry is neither free nor a known zero.
    """
    cdef Py_ssize_t n = len(penalty), position, k, best, count
    cdef const double* price = read_doubles(penalty, n * n)
    cdef const double* row
    cdef Arena arena = Arena()
    cdef int* order = arena.ints(n)
    cdef int* earlier = arena.ints(n)
    cdef int* neighbours = arena.ints(n)
    for k in range(n):
        order[k] = k
    for position in range(n):
        best = position
        for k in range(position + 1, n):
            if earlier[order[k]] > earlier[order[best]]:
                best = k
        order[position], order[best] = order[best], order[position]
        row = price + order[position] * n
        for k in range(position + 1, n):
            if (row[order[k]] > 0.0) & (row[order[k]] < INFINITY):
                return None
            earlier[order[k]] += row[order[k]] == 0.0
        count = list_earlier_neighbours(n, price, order, position, neighbours)
        for k in range(count - 1):  # by induction it is enough that the last of them meets the others
            if price[neighbours[count - 1] * n + neighbours[k]] != 0.0:
                return None
    return new_int_array(order, n)


def fit_decomposable(Y, penalty, perfect):
    """The precision matrix with this graph whose inverse is Y on the edges and the diagonal.

    It is the sum of inv(Y[clique]) - inv(Y[separator]) over the cliques that the ``perfect`` order meets.
    None if Y is not positive definite on one of them.
    """
    cdef Py_ssize_t n = len(Y), position, count, size = 0, separator = 0
    cdef const double* covariance = read_doubles(Y, n * n)
    cdef const double* price = read_doubles(penalty, n * n)
    cdef const int* order = read_ints(perfect, n)
    cdef Arena arena = Arena()
    cdef int* clique = arena.ints(n)
    cdef int* neighbours = arena.ints(n)
    precision, scratch = np.zeros((n, n)), np.empty(2 * n * n)
    cdef double* S = write_doubles(precision, n * n)
    cdef double* work = write_doubles(scratch, -1)
    cdef bint definite = True
    with nogil:
        for position in range(n):
            count = list_earlier_neighbours(n, price, order, position, neighbours)
            if count != size or memcmp(neighbours, clique, size * sizeof(int)):  # the clique ends here
                definite &= add_clique(size, separator, clique, n, covariance, S, work)
                size = separator = count
                clique, neighbours = neighbours, clique
            clique[size] = order[position]
            size += 1
        definite &= add_clique(size, separator, clique, n, covariance, S, work)
    return precision if definite else None


cdef Py_ssize_t list_earlier_neighbours(
    Py_ssize_t n, const double* price, const int* order, Py_ssize_t position, int* neighbours
) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    for k in range(position):
        neighbours[count] = order[k]
        count += price[order[position] * n + order[k]] == 0.0
    return count


cdef bint add_clique(
    Py_ssize_t size, Py_ssize_t separator, const int* clique, Py_ssize_t n, const double* Y, double* S,
    double* work,
) noexcept nogil:
    cdef Py_ssize_t a, b
    gather_submatrix(size, clique, Y, n, work, size)
    if not cholesky(size, work, size):
        return False
    invert_factor(size, work, separator, work + size * size)
    for a in range(size):
        for b in range(size):
            S[clique[a] * n + clique[b]] += work[a * size + b]
    return True
