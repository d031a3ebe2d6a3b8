from convexdet._core.fits.hinges cimport Hinges
from convexdet._core.fits.pieces cimport Pieces
from convexdet._core.fits.posterior cimport Model
from convexdet._core.fits.sweep cimport Sweep


cdef class WorkingModel(Model):
    cdef Pieces* pieces
    cdef bint is_nonnegative
    cdef Py_ssize_t count, least_newcomers
    cdef Py_ssize_t* working  # in rising order, and without the intercept
    cdef double* urge
    cdef Py_ssize_t left_out  # if positive, how many that want to move may have been kept out of the set

    cdef int attach(self, Sweep sweep, Hinges hinges, bint is_nonnegative) except -1
    cdef bint meets_row_limit(self) noexcept nogil
    cdef bint is_out_of_range(self) noexcept nogil
    cdef void choose_working_set(self, const double* point) noexcept nogil
