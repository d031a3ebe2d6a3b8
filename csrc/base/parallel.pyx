"""The one place that starts threads. OpenMP's own settings (OMP_NUM_THREADS, threadpoolctl) limit them."""

from cython.parallel cimport prange
from libc.math cimport INFINITY

from convexdet._core.base.clock cimport seconds_now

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
# On a busy machine a team waits out a time slice for a thread that has no core. Then one thread is quicker,
# and works alone for some multiple of the time that was lost.
cdef double LONG_WAIT = 1e-3, SERIAL_SPELL = 30.0
cdef double serial_until = 0.0


cdef void parallel_for(Task task, void* context, Py_ssize_t count, double flops) noexcept nogil:
    """Run ``task(context, index)`` for each index below ``count``, in any order; ``flops`` is their total.

    Results do not depend on the number of threads as long as the caller's split into tasks does not, and
    each task writes only its own output.
    """
    cdef Py_ssize_t index
    cdef int threads = 1
    if flops >= 2 * FLOPS_PER_THREAD and not omp_in_parallel() and seconds_now() >= serial_until:
        threads = <int>min(flops / FLOPS_PER_THREAD, <double>min(count, omp_get_max_threads()))
    if threads > 1:
        run_team(task, context, count, threads)
    else:
        for index in range(count):
            task(context, index)


cdef void run_team(Task task, void* context, Py_ssize_t count, int threads) noexcept nogil:
    global serial_until
    cdef Py_ssize_t index
    cdef double started = seconds_now(), working = 0.0
    for index in prange(count, num_threads=threads, schedule="dynamic"):
        working += timed(task, context, index)
    cdef double ended = seconds_now(), lost = ended - started - working
    if lost > LONG_WAIT:
        serial_until = ended + SERIAL_SPELL * lost


cdef inline double timed(Task task, void* context, Py_ssize_t index) noexcept nogil:
    cdef double started = seconds_now()
    task(context, index)
    return seconds_now() - started


cdef bint in_parallel() noexcept nogil:
    return omp_in_parallel()


def stay_serial():
    """GNU OpenMP waits for ever, in a forked child, for threads that only the parent has."""
    global serial_until
    serial_until = INFINITY


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=stay_serial)
