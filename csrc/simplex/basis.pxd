from convexdet._core.simplex.vector cimport Vector


cdef class Basis:
    cdef signed char* is_basic  # one flag per variable
    cdef Py_ssize_t length  # of the flags, padding included
    cdef Py_ssize_t order  # of a dense basis's kernel
    cdef Py_ssize_t updates  # exchanges since the last factorization
    cdef Py_ssize_t last_entering, last_leaving  # whose `column` and `row` an exchange can reuse, or -1
    cdef double work  # a running estimate, in entries of a sparse solve, which take a nanosecond or two

    cdef Py_ssize_t factor(self, double least_pivot) except -1 nogil
    cdef void column(self, Py_ssize_t entering, Vector* out) noexcept nogil
    cdef void respond(self, const Vector* change, Vector* out) noexcept nogil
    cdef void row(self, Py_ssize_t leaving, Vector* out) noexcept nogil
    cdef double overlaps(self, Vector* out) noexcept nogil
    cdef double settle(self, double* value) noexcept nogil
    cdef double price(self, double* dual) noexcept nogil
    cdef int exchange(self, Py_ssize_t entering, Py_ssize_t leaving, double pivot) except -1 nogil
    cdef void clear_basic(self, double* x) noexcept nogil
