"""The options of a call, its running figures, and the reasons to stop it early."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY

from convexdet._core.base.clock cimport seconds_now

from convexdet._options import Options, Progress, Report

cdef double DEFAULT_TOL = 1e-8
# Looking for Ctrl-C takes the GIL, so it is done only as often as a person can notice.
cdef double SIGNAL_INTERVAL = 0.05
cdef object new_tuple = tuple.__new__


@cython.final
cdef class Monitor:
    """One per public call, shared by every loop that the call runs.

    A loop writes ``objective``, ``gap`` and the residuals, then calls ``step`` before each iteration. It
    also has a cap of its own on iterations, past which it has failed; ``max_iter`` limits their total.
    """

    def __init__(self, dict options=None):
        self.started = seconds_now()
        self.next_signal_check = self.started + SIGNAL_INTERVAL
        self.tol, self.max_iter, self.deadline = DEFAULT_TOL, -1, INFINITY
        if options:
            read_options(self, options)

    cdef int step(self) except -1 nogil:
        """Count an iteration that is about to start. Returns 1 if the loop must stop with LIMIT instead."""
        return self.poll() or self.count()

    cdef int count(self) except -1 nogil:
        """As ``step``, without a look at the clock: for most iterations of a loop that takes nanoseconds."""
        if self.observed and not self.stopped:
            self.notify()
        if self.iterations == self.max_iter:
            return self.stop("max_iter was reached")
        self.iterations += not self.stopped
        return self.stopped

    cdef int poll(self) except -1 nogil:
        """As ``step``, for long work that is no iteration: look only at the clock and at Ctrl-C."""
        cdef double now = seconds_now()
        if now >= self.next_signal_check:
            self.next_signal_check = now + SIGNAL_INTERVAL
            check_signals()
        if now >= self.deadline:
            return self.stop("time_limit was reached")
        return self.stopped

    cdef int notify(self) except -1 with gil:
        progress = Progress(
            self.iterations, self.objective, self.gap, self.primal_residual, self.dual_residual,
            seconds_now() - self.started,
        )
        if self.verbose:
            print(progress.as_log_line(), flush=True)
        if self.callback is not None and self.callback(progress):
            self.stop("the callback asked to stop")
        return 0

    cdef int stop(self, const char* reason) except -1 with gil:
        if not self.stopped:
            self.stopped, self.stop_reason = True, reason.decode("ascii")
        return 1

    @property
    def is_observed(self):
        """Whether anybody sees the figures of each iteration."""
        return self.observed

    def should_stop(self):
        """``step``, for a sweep written in Python."""
        return bool(self.step())

    cpdef object report(self):
        return new_tuple(Report, (
            self.iterations, self.factorizations, self.gap, self.primal_residual, self.dual_residual,
            seconds_now() - self.started,
        ))


cdef int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef int read_options(Monitor monitor, dict options) except -1:
    for name, value in options.items():
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unexpected keyword argument {name!r}; the options are {known}")
        if value is None:
            continue
        if name == "tol":
            if not 0 < value < 1:
                raise ValueError(f"tol must lie between 0 and 1, not {value!r}")
            monitor.tol = value
        elif name == "max_iter":
            if not 0 <= value < 2 ** 63 or value != int(value):
                raise ValueError(f"max_iter must be a whole number, 0 or more, not {value!r}")
            monitor.max_iter = int(value)
        elif name == "time_limit":
            if not value >= 0:
                raise ValueError(f"time_limit must be 0 or more seconds, not {value!r}")
            monitor.deadline = monitor.started + value
        elif name == "verbose":
            monitor.verbose = value
        elif callable(value):
            monitor.callback = value
        else:
            raise ValueError(f"callback must be callable, not {value!r}")
    monitor.observed = monitor.verbose or monitor.callback is not None
    return 0
