cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.model.reduction cimport Reduction
from convexdet._core.presolve.work cimport Step


@cython.final
cdef class Presolved(Reduction):
    cdef Arena history
    cdef const Step* last_step
    cdef double* proof
    cdef bint has_ray
