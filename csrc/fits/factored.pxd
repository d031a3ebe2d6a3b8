cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.fits.active cimport ActiveSet
from convexdet._core.fits.conjugate cimport Outdated
from convexdet._core.fits.hinges cimport Hinges
from convexdet._core.fits.pieces cimport Pieces
from convexdet._core.fits.pivots cimport Pivots
from convexdet._core.fits.posterior cimport Model
from convexdet._core.fits.sweep cimport Sweep
from convexdet._core.fits.triangle cimport Triangle
from convexdet._core.terms.term cimport Term


@cython.final
cdef class FactoredModel(Model):
    cdef Triangle triangle
    cdef ActiveSet active
    cdef Pivots pivots
    cdef Outdated outdated  # or None
    cdef bint is_outdated
    cdef double looseness  # of the springs that keep the triangle regular among hinges
    cdef Pieces* pieces  # NULL unless each hinge is on one coefficient
    cdef bint is_stale, has_smooth_prior, pins_dependent
    cdef Py_ssize_t verified_count  # how many dependent columns are known to be so
    cdef const double* counts  # if not NULL, the predictor may not be negative where these are zero
    cdef const double* coupling  # the prior's, which only a Gram matrix can take in
    cdef signed char* guarded  # for each row: whether it has a hinge
    cdef double* row_work
    cdef double* work

    cdef int step_freely(self, const double* point, double* target, Monitor monitor) except -1 nogil
    cdef Status step_by_pivots(self, const double* point, double* target, Monitor monitor) except RAISED nogil
    cdef Status step_by_duals(self, const double* point, double* target, Monitor monitor) except RAISED nogil
    cdef void forget(self) noexcept nogil
    cdef bint factor(self) except -1 nogil
    cdef void lend_norms(self) noexcept nogil
    cdef void hold_on_kinks(self, const double* point) noexcept nogil
    cdef bint is_out_of_range(self) except -1 nogil
    cdef double largest_predictor(self, const double* u) except? -1 nogil
    cdef bint confirms_dependence(self) except -1 nogil
    cdef Py_ssize_t guard_rows(self, const double* point, const double* predictor) except -1 nogil


cdef FactoredModel new_factored_model(Sweep sweep, Hinges hinges, const double* counts, Term prior)
