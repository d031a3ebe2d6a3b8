"""Graphs of variables: connected components, and the closed form of a decomposable model."""

from libc.string cimport memcmp

from convexdet._core.base.arrays cimport array_data, new_int_array, read_doubles, read_ints, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.cholesky cimport cholesky
from convexdet._core.logdet.inverse cimport gather_submatrix, invert_factor

import numpy as np


cdef const char* read_mask(mask, Py_ssize_t n) except? NULL:
    return <const char*>array_data(mask, "?", 1, n * n, False)


def component_labels(adjacent):
    """For each vertex of a symmetric boolean matrix, the least vertex that it is connected to."""
    cdef Py_ssize_t n = len(adjacent), root, vertex, other, waiting
    cdef const char* joined = read_mask(adjacent, n)
    cdef Arena arena = Arena()
    cdef int* label = arena.ints(n)
    cdef int* stack = arena.ints(n)
    for vertex in range(n):
        label[vertex] = -1
    for root in range(n):
        if label[root] >= 0:
            continue
        label[root], stack[0], waiting = root, root, 1
        while waiting:
            waiting -= 1
            vertex = stack[waiting]
            for other in range(n):
                if label[other] < 0 and joined[vertex * n + other]:
                    label[other], stack[waiting] = root, other
                    waiting += 1
    return new_int_array(label, n)


def perfect_order(adjacent):
    """An order in which each vertex's earlier neighbours form a clique, or None if a cycle has no chord.

    It is found by maximum cardinality search (Tarjan and Yannakakis).
    """
    cdef Py_ssize_t n = len(adjacent), position, k, best, count
    cdef const char* joined = read_mask(adjacent, n)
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
        for k in range(position + 1, n):
            earlier[order[k]] += joined[order[position] * n + order[k]] != 0
        count = list_earlier_neighbours(n, joined, order, position, neighbours)
        for k in range(count - 1):  # by induction it is enough that the last of them meets the others
            if not joined[neighbours[count - 1] * n + neighbours[k]]:
                return None
    return new_int_array(order, n)


def fit_decomposable(Y, adjacent, perfect):
    """The precision matrix with this graph whose inverse is Y on the edges and the diagonal.

    It is the sum of inv(Y[clique]) - inv(Y[separator]) over the cliques that the ``perfect`` order meets.
    None if Y is not positive definite on one of them.
    """
    cdef Py_ssize_t n = len(Y), position, count, size = 0, separator = 0
    cdef const double* covariance = read_doubles(Y, n * n)
    cdef const char* joined = read_mask(adjacent, n)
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
            count = list_earlier_neighbours(n, joined, order, position, neighbours)
            if count != size or memcmp(neighbours, clique, size * sizeof(int)):  # the clique ends here
                definite &= add_clique(size, separator, clique, n, covariance, S, work)
                size = separator = count
                clique, neighbours = neighbours, clique
            clique[size] = order[position]
            size += 1
        definite &= add_clique(size, separator, clique, n, covariance, S, work)
    return precision if definite else None


cdef Py_ssize_t list_earlier_neighbours(
    Py_ssize_t n, const char* joined, const int* order, Py_ssize_t position, int* neighbours
) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    for k in range(position):
        neighbours[count] = order[k]
        count += joined[order[position] * n + order[k]] != 0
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
