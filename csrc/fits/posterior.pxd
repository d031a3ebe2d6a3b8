cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.fits.hinges cimport Hinges
from convexdet._core.fits.sweep cimport Sweep
from convexdet._core.newton.loop cimport Objective
from convexdet._core.terms.term cimport Term


cdef class Model:
    cdef Sweep sweep
    cdef Hinges hinges
    cdef double* stiffness  # the smooth prior's curvature, for each coefficient
    cdef double* norm  # the root of the Hessian's diagonal
    cdef bint is_quadratic  # the noise and the prior are
    cdef bint is_exact  # or else its steps are found by iteration,
    cdef double negligible  # which may stop at this decrement
    cdef double dual_residual  # the largest entry of the gradient that the hinges do not balance
    # The fall of the objective's tangent, with the hinges, from the point to the target.
    cdef double decrement

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil
    cdef bint admits_rows(self, const double* point) except -1 nogil
    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil
    cdef bint widen(self) noexcept nogil


@cython.final
cdef class Posterior(Objective):
    cdef Model model
    cdef Sweep sweep
    cdef Term prior
    cdef Py_ssize_t width
    cdef double mass  # the sum of the rows' weights
    cdef bint may_diverge

    cdef double* point
    cdef double* target
    cdef double* trial
    cdef double* direction
    cdef double* work
    cdef double total, trial_total  # the objective at the point, and at the last trial
    cdef double first_total
    cdef double step, slope  # the last step tried; the smooth terms' slope along the direction
    # What a decrement is compared with; the decrement that rounding alone would give.
    cdef double scale, noise
    cdef double last_decrement, negligible, blur
    cdef bint is_feasible, has_landed
    cdef int long_steps

    cdef bint begin(self, double damping, bint renew) except -1 nogil
    cdef Status run(self, Monitor monitor, double tol, int most_steps) except RAISED nogil
    cdef double evaluate(self, const double* point, bint renew) except? -1 nogil
    cdef bint is_quadratic(self) noexcept nogil
    cdef bint has_stalled_within(self, double tol) noexcept nogil
    cdef bint is_perfect_within(self, double tol) noexcept nogil
    cdef void measure(self, Monitor monitor) noexcept nogil
    cdef bint needs_new_hessian(self) noexcept nogil


cdef Posterior new_posterior(Model model, Term prior, double mass)
