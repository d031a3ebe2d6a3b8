cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.fits.pieces cimport Pieces
from convexdet._core.linalg.vectors cimport dot


# max(left t, right t) of the distance t = u[variable] - position or, if there is a normal, normal' u -
# position. An infinite slope forbids its side. The multiplier is a slope between the two, as zero always is.
cdef struct Hinge:
    Py_ssize_t variable
    double* normal
    double position, left, right, multiplier


@cython.final
cdef class Hinges:
    cdef Arena memory
    cdef Py_ssize_t width, count, capacity
    cdef Hinge* items

    cdef Hinge* append(self, bint has_normal, double position, double left, double right) except NULL nogil
    cdef double rounding(self, const Hinge* hinge, const double* sizes) noexcept nogil
    cdef double penalty(self, const double* u) noexcept nogil
    cdef double violation(self, const double* u, bint beyond_rounding) noexcept nogil
    cdef void enter_bounds(self, double* u) noexcept nogil
    cdef double slackness(self, const double* u) noexcept nogil
    cdef void add_multipliers(self, double* gradient) noexcept nogil


cdef Hinges new_hinges(object parts, Py_ssize_t lead, Py_ssize_t width, Arena memory)
cdef Pieces* new_pieces(Hinges hinges) except NULL
cdef Py_ssize_t constraint_count(object parts) except -1


cdef inline double along(const Hinge* hinge, Py_ssize_t width, const double* u) noexcept nogil:
    return u[hinge.variable] if hinge.normal == NULL else dot(width, hinge.normal, u)


cdef inline double distance(const Hinge* hinge, Py_ssize_t width, const double* u) noexcept nogil:
    return along(hinge, width, u) - hinge.position


cdef inline double side_slope(const Hinge* hinge, double t) noexcept nogil:
    return hinge.right if t > 0.0 else hinge.left
