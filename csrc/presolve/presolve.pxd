cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.presolve.work cimport Step


cdef class Reduction:
    cdef readonly Program reduced  # the original itself if nothing applied; of size 0 if nothing is left
    cdef Program original
    cdef int* origin  # for each variable of the reduced program, its number in the original
    cdef const double* constant  # what the removal of each original variable added to the objective

    cpdef Solution restore(self, Solution reduced_solution)


@cython.final
cdef class Presolved(Reduction):
    cdef Arena history
    cdef const Step* last_step
    cdef double* proof
    cdef bint has_ray
