cdef bint columns_sum_to_one(Py_ssize_t rows, Py_ssize_t m, const double* table) except -1
