from convexdet._core.presolve.work cimport Work


# The range of a row's multiplier, and the singleton columns that set its ends, or -1.
cdef struct Range:
    double lower, upper
    int lower_source, upper_source


cdef int remove_dominated(Work work, Range* ranges) except -1 nogil  # `ranges` is scratch, one per row
