"""Preconditioned conjugate gradients, for a Newton step: H step = -slope."""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.fits.compressed cimport Compressed
from convexdet._core.fits.design cimport Design
from convexdet._core.linalg.cholesky cimport cholesky_solve
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, multiply_entries, scale

# The operations of a Gram matrix or a factorization that take as long as an entry of a pass.
cdef double DENSE_RATE = 33.0, SPARSE_RATE = 2.5
cdef double LEAST_PRICE = 4.0  # the passes that a step usually takes
# The error understates the decrement where the curvature has fallen since. It falls by about e in each step
# along which a likelihood rises for ever, and that must not be missed.
cdef int OLDEST = 8
cdef Py_ssize_t FEW_ITERATIONS = 3  # that even the factor of the step before needs


cdef class Conjugate:
    """A subclass has the Hessian H and the preconditioner M. The *error* is residual' inv(M) residual."""

    cdef int allocate(self, Py_ssize_t capacity, Arena memory) except -1:
        self.count, self.step, self.residual = capacity, memory.doubles(capacity), memory.doubles(capacity)
        self.search, self.response = memory.doubles(capacity), memory.doubles(capacity)
        return 0

    cdef void precondition(self) noexcept nogil:
        """response = inv(M) residual."""

    cdef int respond(self) except -1 nogil:
        """response = H search."""
        return 0

    cdef bint must_stop(self) noexcept nogil:
        """Asked after each iteration."""
        return False

    cdef int run(self, const double* slope, double wanted, Monitor monitor) except -1 nogil:
        """Set ``step``, by one iteration or as many as bring the error down to ``wanted``."""
        cdef Py_ssize_t n = self.count
        cdef double length, error, previous = INFINITY
        clear(n, self.step)
        clear(n, self.search)
        clear(n, self.residual)
        axpy(n, -1.0, slope, self.residual)
        self.iterations = 0
        while True:
            self.precondition()
            error = dot(n, self.residual, self.response)
            if self.iterations and error <= wanted:
                return 0
            scale(n, error / previous, self.search)
            axpy(n, 1.0, self.response, self.search)
            self.respond()
            length, previous = error / dot(n, self.search, self.response), error
            if not 0.0 < length < INFINITY:
                return 0
            axpy(n, length, self.search, self.step)
            axpy(n, -length, self.response, self.residual)
            self.iterations += 1
            if self.must_stop() or monitor.poll():
                return 0


@cython.final
cdef class Outdated(Conjugate):
    """An earlier step's factor preconditions. A Hessian of hundreds of columns costs dozens of passes over
    the data, and this takes a few."""

    cdef void precondition(self) noexcept nogil:
        copy(self.count, self.residual, self.response)
        cholesky_solve(self.count, self.triangle.R, self.count, self.response)

    cdef int respond(self) except -1 nogil:
        multiply_entries(self.count, self.stiffness, self.search, self.response)
        axpy(self.count, 1.0, self.sweep.respond(self.search, self.rows), self.response)
        return 0

    cdef bint must_stop(self) noexcept nogil:
        return self.iterations >= self.price + FEW_ITERATIONS

    cdef bint is_worn(self) noexcept nogil:
        return self.age >= OLDEST or self.age > 0 and self.spent >= self.price

    cdef double find_step(self, const double* stiffness, double wanted, Monitor monitor) except? -1 nogil:
        """Returns the decrement."""
        self.stiffness, self.age = stiffness, self.age + 1
        self.run(self.sweep.gradient, wanted, monitor)
        self.spent = (self.spent if self.age > 1 else 0.0) + max(self.iterations - FEW_ITERATIONS, 0)
        if self.iterations == 0:  # the search direction has no curvature, or is zero
            copy(self.count, self.search, self.step)
            self.age = OLDEST
        return -dot(self.count, self.sweep.gradient, self.step)


cdef Outdated new_outdated(Sweep sweep, Triangle triangle):
    """None if a new factor is as cheap. It has the sweep keep the rows' curvatures."""
    cdef Design design = sweep.design
    cdef double w = design.width, rate = SPARSE_RATE if isinstance(design.A, Compressed) else DENSE_RATE
    cdef double price = design.row_length / rate + w ** 3 / (3 * DENSE_RATE * design.rows * design.row_length)
    if not price >= LEAST_PRICE:
        return None
    cdef Outdated solver = Outdated.__new__(Outdated)
    solver.sweep, solver.triangle, solver.price = sweep, triangle, price
    solver.allocate(design.width, design.memory)
    solver.rows, sweep.curvature = design.memory.doubles(design.rows), design.memory.doubles(design.rows)
    return solver
