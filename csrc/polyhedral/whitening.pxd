cimport cython

from convexdet._core.fits.design cimport Design


@cython.final
cdef class Whitening:
    cdef Design design
    cdef Py_ssize_t size  # the design's width
    cdef double* block  # room for some of its rows
    cdef double* spread  # each centred column's root mean square, over a sample

    cdef Py_ssize_t extras
    cdef double* extra  # more rows, one for each hinge on the coefficients; `extras` by `size`
    cdef double* extra_unit  # what each has been divided by
    cdef Py_ssize_t* own_column  # for each, the column of A if it was a row of the identity, else -1
    cdef bint lacks_unit  # some other one has an entry in a column that does not vary

    cdef Py_ssize_t rank
    cdef Py_ssize_t* kept  # the coefficients that the rows, extra ones too, determine; the others stay zero
    cdef double* R  # X inv(R) has roughly orthonormal columns
    cdef tuple dependent  # the columns of A that earlier ones explain

    cdef void gather(self, const Py_ssize_t* rows, Py_ssize_t count, double* X) noexcept nogil


cdef Whitening new_whitening(Design design, const double* C, Py_ssize_t extras)
