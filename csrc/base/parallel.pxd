ctypedef void (*Task)(void* context, Py_ssize_t index) noexcept nogil

cdef void parallel_for(Task task, void* context, Py_ssize_t count, double flops) noexcept nogil
cdef bint in_parallel() noexcept nogil
