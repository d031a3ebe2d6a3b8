from convexdet._core.model.term cimport SmoothTerm


cdef class Term(SmoothTerm):
    cdef bint calls_python  # then it may raise, and runs on the calling thread only
