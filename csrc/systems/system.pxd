cdef class NewtonSystem:
    cdef int factor(self, const double* diagonal) except -1 nogil
    cdef void solve(self, double* vector) noexcept nogil
