cimport cython

from convexdet._core.base.memory cimport Arena


@cython.final
cdef class ModelStep:
    cdef Py_ssize_t count, held
    cdef double* below  # lower - E f and upper - E f, set by the caller
    cdef double* above
    cdef double* noise  # a miss of a limit that rounding explains
    cdef double* step  # the answer
    cdef double* W
    cdef double* target
    cdef double* image
    cdef double* scratch
    cdef Py_ssize_t* order
    cdef signed char* side

    cdef int allocate(self, Arena memory, Py_ssize_t count) except -1
    cdef void solve(self, double* factor, const double* deviation, const double* y) noexcept nogil
    cdef void hold(self, Py_ssize_t j, signed char side) noexcept nogil
    cdef void triangulate(self, Py_ssize_t place) noexcept nogil
    cdef void find_target(self) noexcept nogil
    cdef bint advance(self, const double* y) noexcept nogil
    cdef bint hold_worst(self, const double* deviation) noexcept nogil
