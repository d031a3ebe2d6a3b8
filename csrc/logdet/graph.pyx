"""Graphs of variables: connected components, and the closed form of a decomposable model."""

from convexdet._core.base.arrays cimport array_data, new_int_array, read_doubles, write_doubles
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


def fit_decomposable(Y, adjacent):
    """The precision matrix with this graph whose inverse is Y on the edges and the diagonal.

    It is the sum over the cliques of inv(Y[clique]) - inv(Y[separator]), with the cliques in the order of
    maximum cardinality search (Tarjan and Yannakakis). None if the graph has a cycle without a chord, or
    if Y is singular on a clique.
    """
    cdef Py_ssize_t n = len(Y), position, size = 0, separator = 0
    cdef const double* covariance = read_doubles(Y, n * n)
    cdef const char* joined = read_mask(adjacent, n)
    cdef Arena arena = Arena()
    cdef int* order = arena.ints(n)
    cdef int* earlier = arena.ints(n)
    cdef int* clique = arena.ints(n)
    if not order_perfectly(n, joined, order, earlier, clique):
        return None
    precision, scratch = np.zeros((n, n)), np.empty(2 * n * n)
    cdef double* S = write_doubles(precision, n * n)
    cdef double* work = write_doubles(scratch, -1)
    cdef bint definite = True
    with nogil:
        for position in range(n):
            if earlier[order[position]] != size:  # the vertex does not extend the clique
                definite &= add_clique(size, separator, clique, n, covariance, S, work)
                size = separator = list_earlier_neighbours(n, joined, order, position, clique)
            clique[size] = order[position]
            size += 1
        definite &= add_clique(size, separator, clique, n, covariance, S, work)
    return precision if definite else None


cdef bint order_perfectly(Py_ssize_t n, const char* joined, int* order, int* earlier, int* work) noexcept nogil:
    """Order the vertices so that the ``earlier`` neighbours of each form a clique, if that can be done."""
    cdef Py_ssize_t position, k, best, count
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
        count = list_earlier_neighbours(n, joined, order, position, work)
        for k in range(count - 1):  # by induction it is enough that the last of them meets the others
            if not joined[work[count - 1] * n + work[k]]:
                return False
    return True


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
