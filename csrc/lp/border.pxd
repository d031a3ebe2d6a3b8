cdef bint read_side(object side, double open_end, Py_ssize_t size, double* target) except -1
cdef bint are_ordered(Py_ssize_t size, const double* lower, const double* upper) noexcept
