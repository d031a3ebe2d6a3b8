from convexdet._core.presolve.work cimport Step, Work


# Each removes something from the program and records how to put it back. Sides are basis states.
cdef int fix_column(Work work, int column, int side) except -1 nogil
cdef Step* drop_row(Work work, int row, int side) except NULL nogil
cdef int tighten(Work work, int kept, int gone, double factor, double shift, int row) except -1 nogil
cdef int equalize(Work work, int row, int side) except -1 nogil
cdef int substitute(Work work, int row, int column) except -1 nogil
cdef int merge(Work work, int kept, int gone, double factor) except -1 nogil
