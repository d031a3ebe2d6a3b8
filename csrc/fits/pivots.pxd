cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.fits.pieces cimport Pieces


# A quadratic in `size` of the coefficients, whose Hessian is gram + diag(stiffness). Only gram, all of which
# is set, leaves out the others.
cdef struct Quadratic:
    Py_ssize_t size, pitch
    const Py_ssize_t* chosen  # NULL if all are
    const double* gram
    const double* stiffness
    const double* gradient


# A coefficient in the factor, and the piece that it stays on.
cdef struct Member:
    Py_ssize_t variable
    double low, high, slope


@cython.final
cdef class Pivots:
    cdef Quadratic quadratic
    cdef double blur  # the rounding of the step, in the Hessian's norm
    cdef double softness
    cdef bint may_be_singular
    cdef bint is_timid  # leaps have failed, as they do among dependent members
    cdef bint is_settled  # the members are at their least point
    cdef Py_ssize_t capacity, count
    cdef Member* members
    cdef signed char* is_member
    cdef double* R
    cdef double* norm
    cdef double* stiffness
    cdef double* noise  # in each slope at the start
    cdef Pieces* pieces  # as seen from the start
    cdef double* x  # the step from there, whose last digits the point itself would lose
    cdef double* gradient
    cdef double* newton
    cdef double* saved

    cdef int reserve(self, Py_ssize_t capacity, Arena memory) except -1 nogil
    cdef Status minimize(
        self, Quadratic quadratic, const Pieces* pieces, double* point, Monitor monitor
    ) except RAISED nogil
    cdef Py_ssize_t coefficient(self, Py_ssize_t j) noexcept nogil
    cdef void begin(self, const Pieces* pieces, const double* point) noexcept nogil
    cdef void finish(self, const Pieces* pieces, double* point) noexcept nogil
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
