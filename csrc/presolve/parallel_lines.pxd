from convexdet._core.presolve.work cimport Work


cdef int remove_parallel(Work work, int first, int end) except -1 nogil  # among the columns, or the rows
