"""Covariance selection falls apart into independent blocks.

Variables that no correlation above its penalty connects are independent (Witten, Friedman and Simon).
"""

cimport cython
from libc.math cimport fabs

from convexdet._core.base.arrays cimport new_int_array, read_doubles, read_ints, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.logdet.inverse cimport gather_submatrix
from convexdet._core.logdet.symmetric cimport rescale

import numpy as np

cdef object empty = np.empty, zeros = np.zeros


@cython.final
cdef class Components:
    """Hands out each block's problem at a unit diagonal, and puts the answers together in the caller's units.

    ``blocks`` lists the variables of each component that has more than one.
    """

    cdef Arena arena
    cdef Py_ssize_t n
    cdef object arrays
    cdef const double* C
    cdef const double* scale
    cdef const double* penalty
    cdef double* reciprocal  # of the scale
    cdef double* factor  # one of the two, on a block
    cdef readonly list blocks
    cdef readonly object precision, covariance

    def __init__(self, correlation, scale, penalty):
        cdef Py_ssize_t i, n = len(scale)
        self.arena, self.n, self.arrays = Arena(), n, (correlation, scale, penalty)
        self.C, self.penalty = read_doubles(correlation, n * n), read_doubles(penalty, n * n)
        self.scale = read_doubles(scale, n)
        self.reciprocal, self.factor = self.arena.doubles(n), self.arena.doubles(n)
        self.precision, self.covariance = zeros((n, n)), zeros((n, n))
        cdef double* S = write_doubles(self.precision, -1)
        cdef double* R = write_doubles(self.covariance, -1)
        for i in range(n):
            self.reciprocal[i] = 1.0 / self.scale[i]
            S[i * n + i], R[i * n + i] = self.reciprocal[i] ** 2, self.scale[i] ** 2
        self.blocks = self.find_blocks()

    cdef list find_blocks(self):
        cdef Py_ssize_t root, i, size, n = self.n
        cdef int* label = self.arena.ints(n)  # 0 until a variable is reached, and then 1 + its root
        cdef int* members = self.arena.ints(n)
        blocks = []
        for root in range(n):
            if not label[root] and self.spread(root, label, members) > 1:
                size = 0
                for i in range(root, n):
                    if label[i] == label[root]:
                        members[size] = i
                        size += 1
                blocks.append(new_int_array(members, size))
        return blocks

    cdef Py_ssize_t spread(self, Py_ssize_t root, int* label, int* reached) noexcept nogil:
        """Label what is connected to ``root``, the first variable with no label, and count it."""
        cdef Py_ssize_t i, j, visited = 0, count = 1, n = self.n
        cdef const double* factor = self.reciprocal
        label[root], reached[0] = root + 1, root
        while visited < count < n - root:
            i = reached[visited]
            C, penalty = self.C + i * n, self.penalty + i * n
            for j in range(root + 1, n):
                if not label[j] and fabs(C[j]) > penalty[j] * (factor[i] * factor[j]):
                    label[j], reached[count] = root + 1, j
                    count += 1
            visited += 1
        return count

    def problem(self, block):
        """The block's correlation matrix, and its penalty in the same units."""
        cdef Py_ssize_t size = len(block)
        cdef const int* members = read_ints(block, size)
        cdef const double* source = self.penalty
        correlation, penalty = self.arrays[0], empty((size, size))
        cdef double* out = write_doubles(penalty, -1)
        if size < self.n:
            correlation, source = empty((size, size)), out
            gather_submatrix(size, members, self.C, self.n, write_doubles(correlation, -1), size)
            gather_submatrix(size, members, self.penalty, self.n, out, size)
        rescale(size, source, self.on_block(size, members, self.reciprocal), out)
        return correlation, penalty

    def place(self, block, precision, covariance):
        """Take the answer to a block's ``problem``."""
        self.scatter(block, precision, self.reciprocal, write_doubles(self.precision, -1))
        self.scatter(block, covariance, self.scale, write_doubles(self.covariance, -1))

    cdef int scatter(self, block, matrix, const double* units, double* out) except -1:
        cdef Py_ssize_t a, b, size = len(block)
        cdef const int* members = read_ints(block, size)
        cdef const double* source = read_doubles(matrix, size * size)
        cdef const double* factor = self.on_block(size, members, units)
        if size == self.n:
            rescale(size, source, factor, out)
            return 0
        for a in range(size):
            for b in range(size):
                out[members[a] * self.n + members[b]] = source[a * size + b] * (factor[a] * factor[b])
        return 0

    cdef const double* on_block(self, Py_ssize_t size, const int* members, const double* vector) noexcept:
        cdef Py_ssize_t a
        for a in range(size):
            self.factor[a] = vector[members[a]]
        return self.factor
