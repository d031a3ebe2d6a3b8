from convexdet._core.mps.fields cimport Field

cdef enum:
    LONGEST_NUMBER = 32  # that is written


cdef double parse_number(Field field) except? -1  # NaN if it is no number
cdef Py_ssize_t format_number(double value, char* text) except -1  # returns its length
