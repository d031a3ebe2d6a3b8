cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.model.program cimport Program, Solution


@cython.final
cdef class Scaling:
    cdef Arena memory
    cdef Program original, scaled
    cdef double* unit  # value = unit * scaled value, for each variable
    cdef double* worth  # dual = worth / unit * scaled dual; the objective's unit in that variable's block
    cdef double* shown_cost  # the original objective, as costs on the scaled columns
    cdef int* block
    cdef Py_ssize_t blocks
    cdef double* work
    cdef double* tally
    cdef bint geometric

    cdef int balance(self, bint geometric) except -1
    cdef double spread(self) noexcept nogil
    cdef void rescale_vectors(self) noexcept nogil
    cdef void unscale(self, Solution solution) noexcept nogil


cdef Scaling new_scaling(Program program, bint geometric)
