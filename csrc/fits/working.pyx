"""What the models for many columns share: only a *working set* of the coefficients moves in a step.

It has those that are off their kinks, and those that most want to leave one.
"""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs

from convexdet._core.fits.hinges cimport new_pieces
from convexdet._core.fits.pieces cimport is_on_edge, least_slope, piece_of
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.vectors cimport max_abs, minimum

# The set at most doubles, but it grows faster after this share of it has left the kinks.
cdef Py_ssize_t LEAST_NEWCOMERS = 40, HURRIED_NEWCOMERS = 3
cdef double FILLED = 0.75
cdef double TINY = 1e-120  # the squares of less soon lose their digits
cdef double ROUNDING = 32 * DBL_EPSILON


cdef class WorkingModel(Model):
    cdef int attach(self, Sweep sweep, Hinges hinges, bint is_nonnegative) except -1:
        cdef Py_ssize_t w = hinges.width
        self.sweep, self.hinges, self.is_nonnegative = sweep, hinges, is_nonnegative
        self.pieces, self.working = new_pieces(hinges), hinges.memory.indices(w)
        self.norm, self.urge = hinges.memory.doubles(w), hinges.memory.doubles(2 * w)
        self.least_newcomers = LEAST_NEWCOMERS
        return 0

    cdef bint widen(self) noexcept nogil:
        """Slopes are ranked in the caller's units, where rounding in large columns can outrank small ones."""
        if self.left_out > 0:
            self.least_newcomers = self.hinges.width
        return self.left_out > 0

    cdef bint meets_row_limit(self) noexcept nogil:
        """Whether a predictor that may not be negative is so. These models cannot hold it back."""
        cdef Py_ssize_t n = self.sweep.design.rows
        cdef const double* predictor = self.sweep.predictor
        return self.is_nonnegative and minimum(n, predictor) < -ROUNDING * max_abs(n, predictor)

    cdef bint is_out_of_range(self) noexcept nogil:
        """Whether the squares of a working column have overflowed or underflowed, as ``norm`` shows."""
        cdef Py_ssize_t j, k
        for k in range(self.count):
            j = self.working[k]
            if not self.norm[j] < INFINITY or max(self.norm[j], fabs(self.sweep.gradient[j])) < TINY:
                if self.sweep.gradient[j] != 0.0:
                    return True
        return False

    cdef void choose_working_set(self, const double* point) noexcept nogil:
        """Also set ``dual_residual``."""
        cdef Py_ssize_t j, lead = self.sweep.design.lead, w = self.hinges.width, inside = 0, eager = 0
        cdef double* urge = self.urge
        cdef double* ranked = urge + w
        self.dual_residual = fabs(self.sweep.gradient[0]) if lead else 0.0
        for j in range(lead, w):
            urge[j] = fabs(least_slope(self.pieces + j, point[j], self.sweep.gradient[j]))
            self.dual_residual = max(self.dual_residual, urge[j])
            if not is_on_edge(self.pieces + j, piece_of(self.pieces + j, point[j]), point[j]):
                urge[j], inside = INFINITY, inside + 1
            elif urge[j] > 0.0:
                ranked[eager], eager = urge[j], eager + 1
        cdef bint hurries = FILLED * self.count <= inside <= self.sweep.design.rows // (2 * HURRIED_NEWCOMERS)
        cdef Py_ssize_t newcomers = HURRIED_NEWCOMERS * inside if hurries else inside
        self.left_out = eager - max(newcomers, self.least_newcomers)
        cdef double threshold = kth_smallest(eager, ranked, self.left_out) if self.left_out > 0 else DBL_MIN
        self.count = 0
        for j in range(lead, w):
            if urge[j] >= threshold:
                self.working[self.count], self.count = j, self.count + 1
