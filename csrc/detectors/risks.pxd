cimport cython

from convexdet._core.detectors.statement cimport Statement

cdef enum:
    BATCH = 256  # outcomes that are scored together; scores lie in one line of this length for each decision


@cython.final
cdef class Risks(Statement):
    cdef Py_ssize_t alternatives  # the choices that are not barred, less one for each outcome
    cdef bint is_lenient
    cdef bint is_on_face  # whether it only breaks ties among the optimal detectors of another program
    # For each row:
    cdef double* ceiling  # no detector's risk is larger in size
    cdef signed char* is_signed

    cdef double* mass  # of each outcome, averaged over the sources
    cdef double* prices  # m by sources: what the multipliers charge; then the same with no term cancelling
    cdef bint prices_cancel
    cdef double* scores  # of one batch
    cdef double* magnitudes  # the same with no term cancelling
    cdef double* D  # m by sources
    cdef double* risk  # for each row, at D,
    cdef double* gross  # and the same with no term cancelling
    cdef double* row_unit
    cdef double* level_unit
    cdef double objective_unit

    cdef void set_prices(self, const double* multiplier) noexcept nogil
    cdef void score(self, Py_ssize_t first, Py_ssize_t size, bint with_magnitudes) noexcept nogil
    cdef void tally(self, const double* T, Py_ssize_t first, Py_ssize_t size) noexcept nogil
    cdef void add_up(self) noexcept nogil
    cdef void evaluate(self, const double* T) noexcept nogil
    cdef object scenario_D(self)
    cdef void line(self, Py_ssize_t decision, Py_ssize_t outcome, double* out) noexcept nogil
    cdef double choose_units(self, bint generous) noexcept nogil
    cdef double magnitude(self, const double* multiplier) noexcept nogil
    cdef double mean_error(self) noexcept nogil


cdef Risks new_risks(Statement statement, bint lenient)


cdef inline Py_ssize_t batches(Py_ssize_t n) noexcept nogil:
    return (n + BATCH - 1) // BATCH


cdef inline Py_ssize_t batch_size(Py_ssize_t n, Py_ssize_t batch) noexcept nogil:
    return min(BATCH, n - batch * BATCH)
