cdef class NewtonSystem:
    cdef double solves_per_factor  # roughly what a factorization costs; the loop buys correctors with it

    cdef int factor(self, const double* diagonal) except -1 nogil
    cdef void solve(self, double* vector) noexcept nogil
