cdef class NewtonSystem:
    cdef double solves_per_factor  # roughly what a factorization costs; the loop buys correctors with it
    cdef bint is_rough  # `solve` is only good enough to steer by: `solve_within` must finish a direction
    cdef double mu  # the loop's, by which a rough solve judges its error
    cdef bint is_close  # its rough solves still keep a few digits, and need no check
    cdef bint fell_short  # a solve has given up, and the next factorization will do better

    cdef int factor(self, const double* diagonal) except -1 nogil
    cdef void solve(self, double* vector) noexcept nogil
    cdef void solve_within(self, double* vector, double column_goal, double row_goal) noexcept nogil
