from convexdet._core.presolve.work cimport Work


cdef int reduce_column(Work work, int column) except -1 nogil
cdef int reduce_parallel_columns(Work work, int kept, int gone, double factor) except -1 nogil
cdef int fix_if_bounded(Work work, int column, int side, bint needed) except -1 nogil
