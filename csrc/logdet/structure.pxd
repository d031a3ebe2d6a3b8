cdef class Structure:
    cdef readonly Py_ssize_t n, size

    cdef void expand(self, const double* x, double* S) noexcept nogil
    cdef void contract(self, double alpha, const double* M, double* out) noexcept nogil
    cdef Py_ssize_t workspace(self, Py_ssize_t count) noexcept nogil
    cdef void add_curvature(
        self, Py_ssize_t count, const double* pairs, double* H, Py_ssize_t ld, double* work
    ) noexcept nogil
