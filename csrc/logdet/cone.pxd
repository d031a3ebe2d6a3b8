from convexdet._core.base.memory cimport Arena


cdef class Cone:
    cdef Arena arena
    cdef readonly Py_ssize_t degree
    cdef Py_ssize_t length
    cdef double weight, barrier, trial_barrier, sensitivity
    cdef double* slack
    cdef double* dual
    cdef double* slack_step
    cdef double* dual_step
    cdef double* inverse
    cdef double* trial

    cdef int allocate(self, Py_ssize_t degree, Py_ssize_t length) except -1
    cdef void start(self, const double* x) noexcept nogil
    cdef void apply(self, const double* x, double* out) noexcept nogil
    cdef void add_adjoint(self, double alpha, const double* dual, double* out) noexcept nogil
    cdef double log_det(self, double* point) noexcept nogil
    cdef void invert(self) noexcept nogil
    cdef void add_gradient(self, double* gradient) noexcept nogil
    cdef void add_hessian(self, double* H, double* pair) noexcept nogil
    cdef Py_ssize_t count_roots(self) noexcept nogil
    cdef void add_root(self, Py_ssize_t index, double* row) noexcept nogil
    cdef double follow(self, const double* direction) noexcept nogil
    cdef void follow_with_dual(self) noexcept nogil
    cdef double try_step(self, double step) noexcept nogil
    cdef double log_det_along(self, const double* point, double step, const double* change) noexcept nogil
    cdef double room(self, const double* point, const double* change, double step) noexcept nogil
    cdef void accept_step(self, double step) noexcept nogil
