from convexdet._core.presolve.work cimport Work


cdef int remove_parallel(Work work, int way) except -1 nogil  # among the rows, or among the columns
