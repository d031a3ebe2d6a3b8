cdef class SmoothTerm:
    cdef readonly Py_ssize_t count
    cdef readonly bint is_quadratic

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil
