"""Block coordinate ascent on the dual of covariance selection (see ``gap``), for Y with a unit diagonal.

The best column j of W, given the rest, is W beta, with beta the penalized regression of variable j on the
others (Banerjee, El Ghaoui and d'Aspremont; Friedman, Hastie and Tibshirani). Column j of S is then
(-beta, 1) over the unexplained variance W_jj - beta' W beta.

W stays positive definite whatever Y's rank and however loosely a regression is solved, because W_jj is
raised above 1 whenever that variance would be too small. The excess dies out where a maximizer exists.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport LIMIT, NUMERICAL, OPTIMAL, RAISED, RUNNING, Status
from convexdet._core.linalg.vectors cimport copy, dot
from convexdet._core.logdet.column cimport Regression
from convexdet._core.logdet.gap cimport Judge

import os
cdef double FORCING = float(os.environ.get("FORCING", 0.1))
cdef double OMEGA = float(os.environ.get("OMEGA", 0.0))
cdef double RIDGE = float(os.environ.get("RIDGE", 0.0))
cdef double KEEP = float(os.environ.get("KEEP", 0.25))


@cython.final
cdef class Sweeps:
    cdef Arena arena
    cdef readonly Judge judge
    cdef Regression regression
    cdef Py_ssize_t n, ld
    cdef double* W
    cdef double* betas
    cdef double* variance
    cdef double* moved
    cdef signed char* needs_factor
    cdef public double overshoot
    cdef readonly double change, excess

    def __init__(self, Judge judge, double ridge):
        cdef Py_ssize_t i, j, n = judge.n
        self.arena, self.judge, self.regression = Arena(), judge, Regression(n)
        self.n, self.ld = n, self.regression.ld
        self.regression.W = self.W = self.arena.doubles(n * self.ld)
        self.betas, self.variance = self.arena.doubles(n * n), self.arena.doubles(n)
        self.moved, self.needs_factor = self.arena.doubles(n), self.arena.flags(n)
        for i in range(n):
            copy(n, judge.Y + i * n, self.W + i * self.ld)
            self.W[i * self.ld + i] += ridge
            self.variance[i], self.moved[i] = ridge, 1.0

    def run(self, Monitor monitor, double most_unknowns):
        cdef Py_ssize_t j, sweep
        cdef double threshold = monitor.tol
        for sweep in range(300):
            if monitor.step():
                self.assemble()
                return LIMIT
            self.one()
            if self.excess == 0.0 and self.change <= threshold:
                if self.check(monitor):
                    return OPTIMAL
                threshold = 0.1 * self.change
        self.assemble()
        return NUMERICAL

    def one(self):
        cdef Py_ssize_t j
        self.change = self.excess = 0.0
        for j in range(self.n):
            self.update_column(j)
        return self.change, self.excess, self.regression.flops

    def check(self, Monitor monitor):
        self.assemble()
        return self.judge.accepts(monitor)

    cdef int update_column(self, Py_ssize_t j) except -1 nogil:
        cdef Py_ssize_t i, n = self.n
        cdef double* row = self.W + j * self.ld
        cdef double* beta = self.betas + j * n
        cdef double* step = self.regression.fitted
        cdef double explained, diagonal, overshoot = self.overshoot, drift
        self.regression.needs_factor = self.needs_factor[j]
        self.regression.solve(
            self.judge.Y + j * n, self.judge.penalty + j * n, beta, FORCING * self.moved[j] * sqrt(max(self.variance[j], 1e-3))
        )
        self.needs_factor[j] = self.regression.needs_factor
        explained = dot(n, beta, step)
        diagonal = max(1.0, explained + KEEP * self.variance[j])
        self.variance[j] = diagonal - explained
        for i in range(n):
            step[i] -= row[i]
        step[j] = 0.0
        drift = dot(n, beta, step)
        if diagonal != row[j] or fabs(drift) > 0.05 * self.variance[j]:
            overshoot = 0.0
        self.moved[j] = sqrt(dot(n, step, step) / n)
        self.change = max(self.change, self.moved[j])
        self.excess = max(self.excess, diagonal - 1.0)
        for i in range(n):
            row[i] += (1.0 + overshoot) * step[i]
        row[j] = diagonal
        for i in range(n):
            self.W[i * self.ld + j] = row[i]
        return 0

    cdef void assemble(self) noexcept nogil:
        """S from the regressions. Each entry has two estimates, and is zero if either is."""
        cdef Py_ssize_t i, j, n = self.n
        cdef double first, second
        cdef double* S = self.judge.S
        for i in range(n):
            S[i * n + i] = 1.0 / self.variance[i]
            for j in range(i):
                first, second = self.betas[i * n + j] * S[i * n + i], self.betas[j * n + i] * S[j * n + j]
                S[i * n + j] = S[j * n + i] = -0.5 * (first + second) if first * second != 0.0 else 0.0
