cimport cython

from convexdet._core.fits.design cimport Design
from convexdet._core.fits.sweep cimport Sweep


cdef enum:
    PARTS = 2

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
    cdef Sweep sweep
    cdef Design design
    cdef const double* curvature
    cdef Column* items
    cdef bint is_sparse
    cdef double* sums  # if not NULL all work goes by rows, and no column has its entries
    cdef bint is_stale  # the curvatures have changed since the columns were weighed
    cdef double level_curvature
    cdef double work, most_work  # entries read so far, and allowed
    cdef const Py_ssize_t* selected
    cdef Py_ssize_t count, selected_entries
    cdef Py_ssize_t[PARTS + 1] ends  # of runs of the selected columns with about equal work
    cdef const double* amounts
    cdef const Image* image
    cdef double* out
    cdef double* spread  # a vector on the selected columns, with an entry for every column
    cdef double* scratch

    cdef bint is_spent(self) noexcept nogil
    cdef int fetch(self, const Py_ssize_t* chosen, Py_ssize_t count) except -1 nogil
    cdef void weigh(self, const Py_ssize_t* chosen, Py_ssize_t count) noexcept nogil
    cdef double product(self, Py_ssize_t j, const Image* image) noexcept nogil
    cdef void add(self, Py_ssize_t j, double amount, Image* image) noexcept nogil
    cdef void select(self, const Py_ssize_t* chosen, Py_ssize_t count) noexcept nogil
    cdef double level_of(self, const double* amounts) noexcept nogil
    cdef double multiply(self, const double* amounts, Image* image) noexcept nogil
    cdef void scatter_part(self, Py_ssize_t part) noexcept nogil
    cdef void gather_part(self, Py_ssize_t part) noexcept nogil
    cdef int add_response(self, const double* amounts, double* out, Image* image) except -1 nogil


cdef Columns new_columns(Sweep sweep, double most_work, bint needs_entries)
