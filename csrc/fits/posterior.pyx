"""Minus the log posterior of a fit with smooth noise, for the proximal Newton method.

    minimize  sum_i noise_i(X[i] u - y[i]) + sum_j prior_j(u[j]) + hinges(u)

Each step heads for the *target*: the least point of the hinges plus a quadratic model of the smooth terms.
The last step is a whole one, so the answer lies exactly on its kinks and bounds.
"""

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport NUMERICAL, OPTIMAL, RUNNING, UNBOUNDED
from convexdet._core.fits.hinges cimport Hinge, distance, side_slope
from convexdet._core.fits.sweep cimport damp
from convexdet._core.linalg.vectors cimport axpy, copy, dot, dot_abs, max_abs, total
from convexdet._core.newton.loop cimport minimize

cdef double ROUNDING = 16 * DBL_EPSILON
# Damping falls by this factor after a whole step, and rises by it at each retreat. It also follows the
# decrement down, to keep the convergence quadratic. Its floor keeps the Hessian regular.
cdef double DAMPING_FACTOR = 8.0, DAMPING_PER_DECREMENT = 30.0, LEAST_DAMPING = 1e-7
# Under this decrement, relative to the scale, the Hessian is kept while each step still gains this much.
cdef double SETTLED = 1e-5, KEPT_HESSIAN_GAIN = 1e-3
# A quadratic goes this much further: steps cost little, and all digits are expected.
cdef double REFINED = 1e-10
# Among dependent columns rounding can hold the decrement at up to this share of the scale.
cdef double STAGNANT = 1e-13
# Where a likelihood has no maximizer each step moves some predictor by about one; other fits soon stop doing
# so.
cdef double LONG_MOVEMENT = 0.1
cdef int MOST_LONG_STEPS = 18
cdef double FEASIBLE = 1e-10  # of a constraint's largest possible term: a greater breach is no answer


cdef class Model:
    """The quadratic model of the smooth terms, and a way to minimize it together with the hinges."""

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        """Run the sweep. Without ``renew`` the earlier Hessian may be kept."""
        return 0

    cdef bint admits_rows(self, const double* point) except -1 nogil:
        """Whether the point just evaluated meets those limits on its predictors that have no hinge yet."""
        return True

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        """Set the target, ``decrement``, ``dual_residual`` and ``norm``. RUNNING means success."""
        return NUMERICAL

    cdef bint widen(self) noexcept nogil:
        """Say whether the last proposal kept still some coefficients that want to move. The next will not."""
        return False


@cython.final
cdef class Posterior(Objective):
    """``value`` counts from the current point, so that no change is lost beside a huge outlier's penalty."""

    cdef bint begin(self, double damping, bint renew) except -1 nogil:
        """Evaluate ``point``, and say whether it lies in the domain of the smooth terms."""
        self.sweep.damping, self.sweep.unit = damping, self.mass / self.sweep.design.rows
        self.total = self.first_total = self.evaluate(self.point, renew)
        self.is_feasible = (
            self.model.admits_rows(self.point) and self.model.hinges.violation(self.point, True) <= 0.0
        )
        self.has_landed, self.model.is_quadratic = False, self.is_quadratic()
        self.last_decrement, self.decrement, self.long_steps = INFINITY, INFINITY, 0
        return self.total < INFINITY

    cdef Status run(self, Monitor monitor, double tol, int most_steps) except RAISED nogil:
        """Find the predictors to within ``tol`` of the noise's scale. UNBOUNDED is only a suspicion."""
        cdef Status status = minimize(self, monitor, tol * tol, most_steps)
        # Where the curvature has all but vanished, a step's rounding can be any size. A point at zero is
        # nothing but rounding, so a change that no predictor feels is always allowed.
        cdef double norm = max_abs(self.width, self.model.norm) or INFINITY
        if breaks_constraint(self.model.hinges, self.point, ROUNDING * sqrt(fabs(self.total)) / norm):
            self.is_feasible, status = False, NUMERICAL if status == OPTIMAL else status
        # An inexact step can miss the way along which the earlier ones went.
        cdef bint is_moving = self.sweep.movement > LONG_MOVEMENT or (
            not self.model.is_exact and self.long_steps > MOST_LONG_STEPS // 2
        )
        cdef bint is_doubtful = status == NUMERICAL or status == OPTIMAL and is_moving
        return UNBOUNDED if self.may_diverge and self.long_steps and is_doubtful else status

    cdef double evaluate(self, const double* point, bint renew) except? -1 nogil:
        cdef Py_ssize_t lead = self.sweep.design.lead, p = self.width - lead
        cdef double* slope = self.work + p
        cdef double* curvature = self.model.stiffness + lead
        self.model.evaluate(point, renew)
        cdef double value = self.sweep.value + self.model.hinges.penalty(point)
        if self.prior is not None:
            self.prior.evaluate(0, p, point + lead, self.work, slope, curvature)
            if not self.prior.is_quadratic:
                damp(p, self.sweep.damping, 1.0, self.work, slope, curvature)
            axpy(p, 1.0, slope, self.sweep.gradient + lead)
            value += total(p, self.work)
        return value

    cdef bint is_quadratic(self) noexcept nogil:
        return self.sweep.term.is_quadratic and (self.prior is None or self.prior.is_quadratic)

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        if self.may_diverge and self.long_steps > MOST_LONG_STEPS:
            return UNBOUNDED
        cdef Status status = self.model.propose(self.point, self.target, monitor)
        if status != RUNNING:
            return status
        self.last_decrement, self.decrement, self.value = self.decrement, self.model.decrement, 0.0
        copy(self.width, self.target, self.direction)
        axpy(self.width, -1.0, self.point, self.direction)
        self.slope = dot(self.width, self.sweep.gradient, self.direction)
        self.measure(monitor)
        return RUNNING if -self.blur - self.noise <= self.decrement < INFINITY else NUMERICAL

    cdef void measure(self, Monitor monitor) noexcept nogil:
        """The yardsticks of the stopping rule and the line search, and the monitor's figures."""
        cdef double size = dot_abs(self.width, self.model.norm, self.point), value = fabs(self.total), typical
        self.scale = value if self.sweep.term.is_quadratic else min(value, self.mass)
        self.noise = (ROUNDING * size) ** 2
        if self.sweep.design.target == NULL:  # a rate near zero has a huge curvature, which excuses nothing
            typical = max(self.mass, value) / self.sweep.design.rows
            if self.noise > typical:  # the rate is only rounding, and so is the step that would raise it
                self.decrement = INFINITY
            self.noise = min(self.noise, SETTLED * typical)
        cdef double tilt = dot_abs(self.width, self.sweep.gradient, self.point)
        self.blur = ROUNDING * (value + sqrt(value) * size + tilt)
        self.sweep.unit = max(self.scale / self.sweep.design.rows, DBL_MIN)
        monitor.objective, monitor.gap = self.total, 0.5 * self.decrement
        monitor.primal_residual = self.model.hinges.violation(self.point, False)
        monitor.dual_residual = self.model.dual_residual

    cdef bint is_solved(self, double tol) noexcept nogil:
        cdef double wanted = tol * self.scale
        self.negligible = self.model.negligible = max(wanted, self.noise)
        cdef bint is_small = self.has_landed and (
            self.decrement <= (REFINED * wanted if self.is_quadratic() and self.model.is_exact else wanted)
            or max(self.decrement, self.last_decrement) <= self.negligible
            or 0.5 * self.last_decrement < self.decrement <= STAGNANT * self.scale
        )
        return is_small and (fabs(self.total) <= self.negligible or not self.model.widen())

    cdef bint has_stalled_within(self, double tol) noexcept nogil:
        """After a run that rounding has stopped: whether the objective at least is as accurate as asked."""
        cdef bint is_small = fabs(self.decrement) <= tol * self.scale + self.noise
        return self.is_feasible and self.total < INFINITY and is_small

    cdef bint is_perfect_within(self, double tol) noexcept nogil:
        """A sum of nonnegative terms that all but vanishes is least, with no noise left to set a scale."""
        cdef double share = tol * (tol if self.is_quadratic() else sqrt(tol))
        return self.is_feasible and self.total <= share * min(self.first_total, self.mass)

    cdef bint needs_new_hessian(self) noexcept nogil:
        if self.is_quadratic():
            return False
        return self.decrement > self.negligible and (
            self.decrement > SETTLED * self.scale or self.decrement > KEPT_HESSIAN_GAIN * self.last_decrement
            or self.sweep.movement > LONG_MOVEMENT and self.may_diverge
        )

    cdef double try_step(self, double step) except? -1 nogil:
        self.step = step
        if step == 1.0:
            copy(self.width, self.target, self.trial)
            self.sweep.damping = max(LEAST_DAMPING, min(
                self.sweep.damping / DAMPING_FACTOR, DAMPING_PER_DECREMENT * self.decrement / self.scale
            ))
        else:
            copy(self.width, self.point, self.trial)
            axpy(self.width, step, self.direction, self.trial)
            self.sweep.damping = min(self.sweep.damping * DAMPING_FACTOR ** 2, 1.0)
        self.trial_total = self.evaluate(self.trial, self.needs_new_hessian() or step < 1.0)
        cdef double change = self.trial_total - self.total
        if not change < INFINITY:
            return INFINITY
        if not self.is_feasible or self.decrement <= self.negligible:
            return -INFINITY  # any point of the domain will do
        if fabs(change) > self.blur:
            return change
        # Too small to see in the values, the change follows from the slopes by the trapezoid rule.
        cdef double slope = dot(self.width, self.sweep.gradient, self.direction)
        return step * (0.5 * (slope - self.slope) - self.decrement)

    cdef int accept_step(self) except -1 nogil:
        self.point, self.trial, self.total = self.trial, self.point, self.trial_total
        self.has_landed = self.step == 1.0
        self.is_feasible = self.is_feasible or self.has_landed
        if not self.model.admits_rows(self.point):
            self.is_feasible = self.has_landed = False
        self.long_steps += self.sweep.movement > LONG_MOVEMENT
        return 0


cdef bint breaks_constraint(Hinges hinges, const double* point, double unfelt) noexcept nogil:
    cdef Py_ssize_t k
    cdef const Hinge* hinge
    cdef double t, slack = unfelt + FEASIBLE * max_abs(hinges.width, point)
    for k in range(hinges.count):
        hinge = hinges.items + k
        if hinge.normal != NULL:
            t = distance(hinge, hinges.width, point)
            if fabs(side_slope(hinge, t)) == INFINITY:
                if fabs(t) > slack * max_abs(hinges.width, hinge.normal):
                    return True
    return False


cdef Posterior new_posterior(Model model, Term prior, double mass):
    cdef Posterior posterior = Posterior.__new__(Posterior)
    cdef Arena memory = model.hinges.memory
    cdef Py_ssize_t w = model.hinges.width
    posterior.model, posterior.sweep, posterior.prior = model, model.sweep, prior
    posterior.width, posterior.mass = w, mass
    posterior.point, posterior.target = memory.doubles(w), memory.doubles(w)
    posterior.trial = memory.doubles(w)
    posterior.direction, posterior.work = memory.doubles(w), memory.doubles(2 * w)
    model.stiffness = memory.doubles(w)
    return posterior
