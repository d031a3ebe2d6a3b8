from convexdet._core.presolve.work cimport Work


cdef int reduce_row(Work work, int row) except -1 nogil
cdef int reduce_parallel_rows(Work work, int kept, int gone, double factor) except -1 nogil
cdef bint is_stable_pivot(Work work, int row, double pivot) noexcept nogil
