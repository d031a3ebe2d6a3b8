cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.fits.hinges cimport Hinge, Hinges
from convexdet._core.fits.triangle cimport Triangle


@cython.final
cdef class ActiveSet:
    cdef Hinges hinges
    cdef Triangle triangle
    cdef Py_ssize_t n, count, capacity, changes
    cdef Py_ssize_t last_seen  # the hinge at which the last search for a violated one was cut short
    cdef bint has_basis
    cdef Py_ssize_t* members
    cdef Py_ssize_t* settled  # for each hinge: ACTIVE, or the value of `changes` when it was found redundant
    cdef double* basis  # J', so that each column of J is a row
    cdef double* coupling  # T
    cdef double* point
    cdef double* sizes  # the largest that each coefficient has been, which sets its rounding
    cdef double* image  # J' normal
    cdef double* primal_change
    cdef double* dual_change

    cdef void reset(self) noexcept nogil
    cdef Status minimize(
        self, const double* start, const double* gradient, double* point, Monitor monitor
    ) except RAISED nogil
    cdef int make_room(self) except -1 nogil
    cdef void leave_start(self, const double* start, const double* gradient) noexcept nogil
    cdef bint return_to_members(self) noexcept nogil
    cdef Py_ssize_t most_violated(self) noexcept nogil
    cdef Status enforce(self, Py_ssize_t k) noexcept nogil
    cdef double find_changes(self, const Hinge* hinge) noexcept nogil
    cdef bint is_implied(self, const Hinge* hinge) noexcept nogil
    cdef void move(self, double amount) noexcept nogil
    cdef void add(self, Py_ssize_t k, double squares) noexcept nogil
    cdef void drop(self, Py_ssize_t place) noexcept nogil
    cdef void snap(self) noexcept nogil


cdef ActiveSet new_active_set(Hinges hinges, Triangle triangle)
