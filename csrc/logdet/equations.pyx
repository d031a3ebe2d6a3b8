"""The Newton system  H d = b  restricted to  E d = 0, for E in reduced echelon form: E[:, pivot] = I.

Those directions are d = P v with P = I - I[:, pivot] E, so the system is P' H P v = P' b. Eliminating the
pivots keeps the equalities to rounding, and needs H to be definite only where they hold.
"""

cimport cython

from convexdet._core.base.arrays cimport read_doubles, read_ints
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport cholesky_solve, factor_rows
from convexdet._core.linalg.qr cimport append_rows
from convexdet._core.linalg.vectors cimport clear

cdef double LEAST_PIVOT = 1e-13  # against its diagonal entry: it then has two or three right digits
cdef Py_ssize_t ROOTS_AT_ONCE = 128


@cython.final
cdef class Equations:
    """The owner fills the upper triangle of ``H`` before each ``factor``."""

    def __init__(self, E, pivots):
        self.arena, self.arrays = Arena(), (E, pivots)
        self.count, self.size = E.shape
        self.E, self.pivot = read_doubles(E, -1), read_ints(pivots, self.count)
        self.H = self.arena.doubles(self.size * self.size)
        self.few = self.arena.doubles(self.count * self.count)
        self.coupling = self.arena.doubles(self.count * self.size)
        self.floor, self.roots = self.arena.doubles(self.size), self.arena.doubles(ROOTS_AT_ONCE * self.size)

    cdef bint factor(self, bint damped) noexcept nogil:
        """Factor P' H P, and say whether every pivot stands clear of rounding.

        Damping lifts them clear, at the price of hardly moving in the directions that rounding hides.
        """
        cdef Py_ssize_t i, q = self.size
        for i in range(q):
            self.floor[i] = self.H[i * q + i]
        for i in range(self.count):
            self.floor[self.pivot[i]] = 0.0
        self.eliminate()
        for i in range(q):
            self.floor[i] = LEAST_PIVOT * max(self.floor[i], self.H[i * q + i])
            if damped:
                self.H[i * q + i] += 2.0 * self.floor[i]
        return factor_rows(q, q, self.H, q, NULL, self.floor) == 0

    cdef void start_squares(self) noexcept nogil:
        """Begin the same factor by QR, from rows whose outer products sum to H.

        That costs over ten times as much, but its error grows only as the root of H's condition number.
        """
        cdef Py_ssize_t a
        clear(self.size * self.size, self.H)
        for a in range(self.count):
            self.H[self.pivot[a] * (self.size + 1)] = 1.0

    cdef void add_square(self, double* row) noexcept nogil:
        cdef Py_ssize_t i
        self.reduce(row)
        for i in range(self.size):
            self.roots[i * ROOTS_AT_ONCE + self.waiting] = row[i]
        self.waiting += 1
        if self.waiting == ROOTS_AT_ONCE:
            self.absorb_squares()

    cdef void absorb_squares(self) noexcept nogil:
        append_rows(self.size, self.H, self.size, ROOTS_AT_ONCE, self.roots)
        clear(ROOTS_AT_ONCE * self.size, self.roots)
        self.waiting = 0

    cdef void eliminate(self) noexcept nogil:
        """H -= E' K + K' E  with  K = H[pivot] - H[pivot, pivot] E / 2; then the identity at the pivots."""
        cdef Py_ssize_t a, b, i, k, q = self.size, m = self.count
        cdef double* K = self.coupling
        for a in range(m):
            k = self.pivot[a]
            for i in range(q):
                K[a * q + i] = self.H[min(i, k) * q + max(i, k)]
            for b in range(m):
                self.few[a * m + b] = K[a * q + self.pivot[b]]
        gemm(False, False, m, q, m, -0.5, self.few, m, NULL, self.E, q, K, q, False)
        gemm(True, False, q, q, m, -1.0, self.E, q, NULL, K, q, self.H, q, True)
        gemm(True, False, q, q, m, -1.0, K, q, NULL, self.E, q, self.H, q, True)
        for a in range(m):
            k = self.pivot[a]
            for i in range(q):
                self.H[min(i, k) * q + max(i, k)] = i == k

    cdef void reduce(self, double* gradient) noexcept nogil:
        """gradient = P' gradient, which is zero at the pivots."""
        cdef Py_ssize_t a
        for a in range(self.count):
            self.few[a] = gradient[self.pivot[a]]
        gemv_transposed(self.count, self.size, -1.0, self.E, self.size, self.few, gradient)

    cdef void solve(self, double* vector) noexcept nogil:
        """Turn a reduced right-hand side into the direction."""
        cdef Py_ssize_t a
        cholesky_solve(self.size, self.H, self.size, vector)
        clear(self.count, self.few)
        gemv(self.count, self.size, -1.0, self.E, self.size, vector, self.few)
        for a in range(self.count):
            vector[self.pivot[a]] = self.few[a]
