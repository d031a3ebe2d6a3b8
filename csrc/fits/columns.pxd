cimport cython

from convexdet._core.fits.design cimport Design


cdef struct Column:
    Py_ssize_t count
    const int* index  # NULL if the column is dense
    const double* value
    double coupling  # its weighted product with the intercept's column, over that column's with itself
    double diagonal  # its entry on the diagonal of the Hessian, once the intercept is eliminated


# X d, weighted by the rows' curvatures, and the change of the intercept that goes best with d.
cdef struct Image:
    double* rows
    double level


@cython.final
cdef class Columns:
    cdef Design design
    cdef const double* curvature
    cdef Column* items
    cdef double level_curvature
    cdef double work  # entries read so far

    cdef int fetch(self, const Py_ssize_t* chosen, Py_ssize_t count) except -1 nogil
    cdef void weigh(self, const Py_ssize_t* chosen, Py_ssize_t count, double* scratch) noexcept nogil
    cdef double product(self, Py_ssize_t j, const Image* image) noexcept nogil
    cdef void add(self, Py_ssize_t j, double amount, Image* image) noexcept nogil
    cdef void multiply(
        self, const Py_ssize_t* chosen, Py_ssize_t count, const double* amounts, Image* image
    ) noexcept nogil


cdef Columns new_columns(Design design, const double* curvature)
