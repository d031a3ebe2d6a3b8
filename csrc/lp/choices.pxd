from convexdet._core.model.program cimport Program
from convexdet._core.sparse.plan cimport Plan
from convexdet._core.systems.system cimport NewtonSystem


cdef Program in_best_storage(Program program)
cdef Program for_one_solve(Program program)
cdef Program dense_if_full(Program program)
cdef bint is_full_network(Program program) noexcept
cdef bint suits_simplex(Program program) noexcept
cdef Py_ssize_t kernel_budget(Program program) noexcept
cdef Py_ssize_t cheap_pivots(Program program) noexcept
cdef double simplex_budget(Program program, Plan plan) except -1
cdef NewtonSystem newton_system(Program program, Plan plan=*)
