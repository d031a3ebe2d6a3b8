from convexdet._core.presolve.work cimport Work


cdef bint is_implied_free(Work work, int column) noexcept nogil
cdef int remove_implied_rows(Work work) except -1 nogil
