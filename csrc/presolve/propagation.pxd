from convexdet._core.model.program cimport Program, Solution


cdef Solution refute_by_bounds(Program program)
