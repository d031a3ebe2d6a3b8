from convexdet._core.interior.equations cimport Direction, NewtonEquations


cdef int choose_start(NewtonEquations equations, Direction* scratch) except -1 nogil
