cdef double kth_smallest(Py_ssize_t size, double* values, Py_ssize_t k) noexcept nogil
