"""The one place that starts threads. OpenMP's own settings (OMP_NUM_THREADS, threadpoolctl) limit them."""

from cython.parallel cimport prange

import os

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 1
    #define omp_in_parallel() 0
    #endif
    """
    int omp_get_max_threads() nogil
    int omp_in_parallel() nogil

# Less work than this for each thread does not repay waking it.
cdef double FLOPS_PER_THREAD = 5e5
cdef bint forked = False


cdef void parallel_for(Task task, void* context, Py_ssize_t count, double flops) noexcept nogil:
    """Run ``task(context, index)`` for each index below ``count``, in any order; ``flops`` is their total.

    Results do not depend on the number of threads as long as the caller's split into tasks does not, and
    each task writes only its own output.
    """
    cdef Py_ssize_t index
    cdef int threads = 1
    if flops >= 2 * FLOPS_PER_THREAD and not forked and not omp_in_parallel():
        threads = <int>min(flops / FLOPS_PER_THREAD, <double>min(count, omp_get_max_threads()))
    if threads > 1:
        for index in prange(count, num_threads=threads, schedule="dynamic"):
            task(context, index)
    else:
        for index in range(count):
            task(context, index)


cdef bint in_parallel() noexcept nogil:
    return omp_in_parallel()


def stay_serial():
    """GNU OpenMP waits for ever, in a forked child, for threads that only the parent has."""
    global forked
    forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=stay_serial)
