# A matrix of `lines` by `width`, no more lines than width, with a label for each line and each position.
cdef struct Labelled:
    double* entries
    Py_ssize_t lines, width
    int* line_label
    int* position_label


cdef Py_ssize_t invert(Labelled W, double least_pivot, double* scratch) noexcept nogil
