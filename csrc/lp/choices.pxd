from convexdet._core.model.program cimport Program
from convexdet._core.systems.system cimport NewtonSystem


cdef Program in_best_storage(Program program)
cdef bint suits_simplex(Program program) noexcept
cdef NewtonSystem newton_system(Program program)
