from convexdet._core.polyhedral.problem cimport HingeProblem


cdef int update_residuals(HingeProblem problem) except -1 nogil
cdef int freeze_slopes(HingeProblem problem) except -1 nogil
cdef int measure_reach(HingeProblem problem) except -1 nogil
