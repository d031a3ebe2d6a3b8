from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status


cdef class Freezable:
    cdef Py_ssize_t terms

    cdef int freeze(self, double* margin) except -1 nogil
    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED
    cdef int verify(self, double* margin) except -1 nogil
    cdef bint verify_certificate(self, double* margin) except -1 nogil


cdef Status freeze_and_verify(Freezable problem, Py_ssize_t keep, Monitor monitor) except RAISED


cdef inline double even_order(Py_ssize_t term) noexcept nogil:
    """Margins for want of an estimate: the least multiples of the golden ratio, modulo one, lie evenly."""
    cdef double multiple = term * 0.6180339887498949
    return multiple - <Py_ssize_t>multiple
