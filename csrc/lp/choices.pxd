from convexdet._core.model.program cimport Program
from convexdet._core.systems.system cimport NewtonSystem


cdef Program in_best_storage(Program program)
cdef Program in_sparse_storage(Program program)
cdef bint is_mostly_bounds(Program program) noexcept
cdef bint suits_simplex(Program program) noexcept
cdef NewtonSystem newton_system(Program program)
