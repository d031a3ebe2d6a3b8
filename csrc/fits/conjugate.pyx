"""Preconditioned conjugate gradients, for a Newton step: H step = -slope."""

from libc.math cimport INFINITY

from convexdet._core.linalg.vectors cimport axpy, clear, dot, scale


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
