from convexdet._core.model.program cimport Program
from convexdet._core.presolve.presolve cimport Reduction


cdef Reduction without_equations(Program program)
