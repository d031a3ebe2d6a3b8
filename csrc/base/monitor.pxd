cimport cython


@cython.final
cdef class Monitor:
    cdef public double tol
    cdef public Py_ssize_t iterations, factorizations
    cdef public double objective, gap, primal_residual, dual_residual
    cdef readonly Py_ssize_t max_iter
    cdef readonly bint verbose
    cdef readonly str stop_reason
    cdef object callback
    cdef bint observed, stopped
    cdef double started, deadline, next_signal_check

    cdef int step(self) except -1 nogil
    cdef int count(self) except -1 nogil
    cdef int poll(self) except -1 nogil
    cdef int notify(self) except -1 with gil
    cdef int stop(self, const char* reason) except -1 with gil
    cpdef object report(self)
