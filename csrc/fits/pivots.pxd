cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.fits.pieces cimport Pieces


# The Hessian is gram + diag(stiffness). All of gram is set, with its rows `pitch` apart.
cdef struct Quadratic:
    Py_ssize_t size, pitch
    const double* gram
    const double* stiffness
    const double* gradient  # at the start


# A coefficient in the factor, and the piece that it stays on.
cdef struct Member:
    Py_ssize_t variable
    double low, high, slope


@cython.final
cdef class Pivots:
    cdef Quadratic quadratic
    cdef const Pieces* pieces
    cdef double blur  # the rounding of x, in the Hessian's norm
    cdef bint may_be_singular
    cdef bint is_timid  # leaps have failed, as they do among dependent members
    cdef bint is_settled  # the members are at their least point
    cdef Py_ssize_t capacity, count
    cdef Member* members
    cdef signed char* is_member
    cdef double* R
    cdef double* norm
    cdef double* x
    cdef double* gradient
    cdef double* step
    cdef double* saved

    cdef int reserve(self, Py_ssize_t capacity, Arena memory) except -1 nogil
    cdef Status minimize(
        self, Quadratic quadratic, const Pieces* pieces, double* x, Monitor monitor
    ) except RAISED nogil
    cdef void move(self, Py_ssize_t j, double place) noexcept nogil
    cdef double urge(self, Py_ssize_t j) noexcept nogil
    cdef Py_ssize_t sweep(self, double share) noexcept nogil
    cdef bint enrol(self) noexcept nogil
    cdef bint extend_factor(self, Py_ssize_t kept) noexcept nogil
    cdef bint dismiss(self) noexcept nogil
    cdef double find_step(self) noexcept nogil
    cdef double confined(self, Py_ssize_t k, double length) noexcept nogil
    cdef Status leap(self) noexcept nogil
    cdef bint stop_strays(self) noexcept nogil
    cdef Status walk(self) noexcept nogil
