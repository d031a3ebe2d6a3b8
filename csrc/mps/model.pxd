cimport cython

from convexdet._core.mps.fields cimport Field, Line
from convexdet._core.mps.names cimport Growing, Names


cdef struct Row:
    char kind  # N, E, L or G
    int position  # among the constraints; -1 for an N row
    int last_column  # the last column with an entry here, plus one
    double last_value  # that entry
    bint has_rhs, has_range
    double lower, upper


cdef struct Column:
    double cost, lower, upper
    bint marked  # as integer
    int bound_types  # a bit for each that was given
    Py_ssize_t bound_line  # of the last one


@cython.final
cdef class Model:
    cdef Names row_names, column_names
    cdef Growing rows, columns, starts, indices, values
    cdef int constraints, objective  # the count of rows that are not N, and the objective's row or -1
    cdef bint relax, in_markers, maximize
    cdef double offset, infinity
    cdef bytes objective_name
    cdef dict warnings
    cdef Py_ssize_t line_number

    cdef int read_row(self, const Line* line) except -1
    cdef int read_column(self, const Line* line) except -1
    cdef int read_rhs(self, Field row_name, Field number) except -1
    cdef int read_range(self, Field row_name, Field number) except -1
    cdef int read_bound(self, Field kind, Field column_name, const Field* number) except -1
    cdef bint has_limit(self, Field row_name, bint of_range) except -1
    cdef bint has_bound(self, Field kind, Field column_name) except -1
    cdef int warn(self, str kind, str message) except -1
    cdef tuple finish(self)


cdef bint bound_takes_value(Field kind) except -1
