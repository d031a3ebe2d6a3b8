from libc.string cimport memmove, memset


# Maxima and minima are meaningless where an entry is NaN; sums pass it on.
cdef double total(Py_ssize_t size, const double* x) noexcept nogil
cdef double sum_abs(Py_ssize_t size, const double* x) noexcept nogil
cdef double maximum(Py_ssize_t size, const double* x) noexcept nogil
cdef double minimum(Py_ssize_t size, const double* x) noexcept nogil
cdef double max_abs(Py_ssize_t size, const double* x) noexcept nogil
cdef double dot(Py_ssize_t size, const double* x, const double* y) noexcept nogil
cdef double dot_abs(Py_ssize_t size, const double* x, const double* y) noexcept nogil  # sum |x y|
cdef double max_abs_product(Py_ssize_t size, const double* x, const double* y) noexcept nogil
cdef bint all_finite(Py_ssize_t size, const double* x) noexcept nogil

cdef void fill(Py_ssize_t size, double value, double* x) noexcept nogil
cdef void scale(Py_ssize_t size, double factor, double* x) noexcept nogil
cdef void axpy(Py_ssize_t size, double factor, const double* x, double* y) noexcept nogil  # y += factor x
cdef void multiply_entries(Py_ssize_t size, const double* x, const double* y, double* out) noexcept nogil
cdef void clip(Py_ssize_t size, const double* lower, const double* upper, double* x) noexcept nogil

cpdef double power_of_two(double size) noexcept nogil


cdef inline void copy(Py_ssize_t size, const double* source, double* target) noexcept nogil:
    memmove(target, source, size * sizeof(double))


cdef inline void clear(Py_ssize_t size, double* x) noexcept nogil:
    memset(x, 0, size * sizeof(double))
