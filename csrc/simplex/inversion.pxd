# A matrix of `lines` by `width`, and what an elimination records of it.
cdef struct Tableau:
    double* entries
    Py_ssize_t lines, width
    int* label  # of each line
    int* pivot  # the position of each step
    double* is_open  # for each position: one until it has had a pivot, and then zero


cdef Py_ssize_t invert(Tableau W, Py_ssize_t count, double least_pivot, double* scratch) noexcept nogil
