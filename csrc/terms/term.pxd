from convexdet._core.model.term cimport SmoothTerm


cdef class Term(SmoothTerm):
    cdef bint calls_python  # then it may raise, and runs on the calling thread only
    cdef const double* coupling  # or NULL: the Hessian off its diagonal, for a prior that is no sum


# A number for each function, or one for all.
cdef struct Parameter:
    const double* values
    double constant


cdef Parameter parameter(object given, Py_ssize_t count) except *


cdef inline double entry(Parameter given, Py_ssize_t k) noexcept nogil:
    return given.values[k] if given.values != NULL else given.constant
