cimport cython

from convexdet._core.base.memory cimport Arena


cdef struct Sweep:  # what the threads share
    Py_ssize_t points, count, chunks
    const double** functions
    double* centre
    double* amplitude  # the square roots of the probabilities, up to a common factor
    double* logit  # the logarithms of their squares
    double* change  # of the logits, for a whole step
    const double* direction
    double step, shift
    bint orthogonal
    double* blocks  # one of each for every chunk
    double* triangles
    double* sums


@cython.final
cdef class Family:
    cdef Sweep sweep
    cdef double mass, trial_mass  # the sum of the squared amplitudes
    cdef double* excess  # E f - centre
    cdef double* deviation  # the root mean square of f - centre
    cdef double* factor  # upper triangular, count by count: factor' factor is the covariance

    cdef int allocate(
        self, Arena memory, Py_ssize_t points, Py_ssize_t count, const double** functions, double* output
    ) except -1
    cdef void measure(self) noexcept nogil
    cdef void aim(self, const double* direction) noexcept nogil
    cdef double try_step(self, double step) noexcept nogil
    cdef void accept_step(self) noexcept nogil
