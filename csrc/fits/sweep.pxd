cimport cython

from convexdet._core.fits.design cimport Block, Design
from convexdet._core.terms.term cimport Term


cdef enum Depth:  # how much a sweep computes
    PREDICTOR
    RESPONSE  # to u, of the Hessian that the stored curvatures give
    GRADIENT
    HESSIAN


# The workspace and partial sums of one share of the rows.
cdef struct Share:
    double value, movement
    double* gradient
    double* lost  # what rounding has taken from a careful gradient
    double* gram
    double* entries
    double* vectors


@cython.final
cdef class Sweep:
    cdef Design design
    cdef Term term
    cdef bint careful  # sum in twice the precision, and give the Hessian as a triangle
    cdef Py_ssize_t stride  # only every stride-th block is read, and stands for the others
    cdef Py_ssize_t gram_stride  # the same for the next Hessian alone
    cdef double damping, unit
    cdef double* predictor  # X u - y, a number for each row
    cdef double* curvature  # for each row, if not NULL

    cdef double value
    cdef double movement  # the largest change in the predictor since the sweep before
    cdef double* gradient
    cdef double* gram  # the upper triangle of the Hessian H or, if careful, of R with R' R = H

    cdef Py_ssize_t block_rows, blocks, share_count
    cdef Share* shares
    cdef Depth depth
    cdef double level
    cdef double* rest
    cdef double* output

    cdef int evaluate(self, const double* u, Depth depth) except -1 nogil
    cdef void merge_carefully(self, Share* share) noexcept nogil
    cdef const double* respond(self, const double* u, double* rows) except NULL nogil
    cdef int predict(self, const double* u, double* out) except -1 nogil
    cdef int run(self, const double* u, Depth depth, double* output) except -1 nogil
    cdef int run_share(self, Py_ssize_t index) except -1 nogil
    cdef int run_block(self, Block block, Share* share) except -1 nogil


cdef Sweep new_sweep(Design design, Term term, bint careful, bint has_gram, double* predictor)
cdef void damp(
    Py_ssize_t size, double damping, double unit, const double* value, const double* slope, double* curvature
) noexcept nogil
