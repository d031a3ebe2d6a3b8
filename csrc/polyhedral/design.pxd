cimport cython

from convexdet._core.base.memory cimport Arena


cdef enum:
    REPEATS = 16  # figures for each column are laid out for this many rows, so that flat loops can use them


@cython.final
cdef class Design:
    cdef Arena memory
    cdef const double* A
    cdef Py_ssize_t rows, columns
    cdef Py_ssize_t first, size  # `first` is 1 with an intercept, else 0; size = first + columns
    cdef Py_ssize_t anchor  # the coefficient of a constant column, which absorbs the centring; or -1
    cdef double level  # that column's entries
    cdef double* center
    cdef double* spread  # each centred column's root mean square, over a sample

    cdef Py_ssize_t extras
    cdef double* extra  # more rows, one for each hinge on the coefficients; `extras` by `size`
    cdef double* extra_unit  # what each has been divided by

    cdef Py_ssize_t rank
    cdef Py_ssize_t* kept  # the independent coefficients; the others stay zero
    cdef double* R  # X inv(R) has roughly orthonormal columns

    cdef void center_rows(self, Py_ssize_t start, Py_ssize_t count, double* block) noexcept nogil
    cdef void gather(self, const Py_ssize_t* rows, Py_ssize_t count, double* X, Py_ssize_t ld) noexcept nogil
    cdef void uncenter(self, double* coef) noexcept nogil


cdef Design new_design(
    const double* A, Py_ssize_t rows, Py_ssize_t columns, bint intercept, const double* C, Py_ssize_t extras
)
