"""An iteration's direction, by Mehrotra's predictor-corrector and Gondzio's correctors, and its length."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport log2

from convexdet._core.interior.iterate cimport Point
from convexdet._core.linalg.simd cimport Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, copy, dot, multiply_entries, sum_abs, total

cdef double LEAST_CENTERING = 1e-6
# Gondzio (Comput. Optim. Appl. 6, 1996): aim this much farther, pull the products into this band around the
# target, and keep the result if the steps grow by this much.
cdef double ASPIRATION = 0.25, BAND = 10.0, LEAST_GAIN = 0.01
cdef double LONG_ENOUGH = 0.9  # steps that no corrector is spent on
cdef int MOST_CORRECTORS = 5
# Mehrotra's rule: the blocking product keeps this share of the mean, within these fractions of the room.
cdef double BLOCKING_SHARE = 0.01, LEAST_FRACTION = 0.9, MOST_FRACTION = 0.999999
cdef double CURVED_FRACTION = 0.995  # near the end of its domain a curved term's model is poor
cdef double MODEL_SHARE = 0.9  # one less Armijo's fraction
cdef double DECREMENT_SHARE = 0.05  # the gap stays above this share of the smooth terms' Newton decrement
cdef int MOST_BACKTRACKS = 80
cdef double DECIDED = 0.6  # between the relative changes of a pair, which tend to -1 and 0 (Tapia's rule)


@cython.final
cdef class Stepper:
    def __init__(self, NewtonEquations equations):
        cdef Iterate iterate = equations.iterate
        cdef Py_ssize_t size = iterate.program.size if iterate.is_curved else 0
        self.iterate, self.equations, self.last_step = iterate, equations, 1.0
        self.direction, self.trial = equations.new_direction(), equations.new_direction()
        self.trial_point, self.trial_value = iterate.memory.doubles(size), iterate.memory.doubles(size)
        self.trial_slope, self.trial_curvature = iterate.memory.doubles(size), iterate.memory.doubles(size)

    cdef void predict(self) noexcept nogil:
        """Aim at s w = 0, and learn from the result how far mu can fall."""
        cdef Py_ssize_t pairs = self.iterate.pairs, size = self.iterate.program.size
        cdef double mu = self.iterate.mu, reached, decrement
        aim(pairs, 0.0, 0.0, &self.iterate.point, &self.direction.change, self.direction.target)
        self.equations.solve(&self.direction)
        if pairs == 0:
            return
        reached = mean_product(
            self.iterate, &self.direction, min(self.direction.primal_room, 1.0),
            min(self.direction.dual_room, 1.0),
        )
        self.target_mu = mu * min(max((reached / mu) ** 3, LEAST_CENTERING), 1.0)
        if self.iterate.is_curved:
            # Pairs that settle before the smooth terms do would pin the point to the wrong bounds.
            multiply_entries(size, self.iterate.curvature, self.direction.change.value, self.iterate.work)
            decrement = dot(size, self.iterate.work, self.direction.change.value)
            self.target_mu = max(
                self.target_mu, mu * (1.0 - self.last_step) ** 2,
                min(0.5 * mu, DECREMENT_SHARE * decrement / pairs),
            )

    cdef void correct(self) noexcept nogil:
        """Aim at s w = target_mu - ds dw. The last term is only trusted as far as the predictor could go."""
        cdef double trust = min(self.direction.primal_room, self.direction.dual_room, self.last_step, 1.0)
        if self.iterate.pairs == 0:
            return
        aim(
            self.iterate.pairs, self.target_mu, trust if self.iterate.is_curved or trust < 0.1 else 1.0,
            &self.iterate.point, &self.direction.change, self.direction.target,
        )
        self.equations.solve(&self.direction)

    cdef void recenter(self) noexcept nogil:
        """Lengthen the step by correcting the products that would lie far from the target."""
        cdef double primal, dual
        cdef int affordable = <int>log2(2.0 + 0.5 * self.equations.system.solves_per_factor)
        for _ in range(min(affordable, MOST_CORRECTORS)):
            primal, dual = min(self.direction.primal_room, 1.0), min(self.direction.dual_room, 1.0)
            if min(primal, dual) >= LONG_ENOUGH:
                return
            aim_at_band(
                self.iterate.pairs, self.target_mu, min(primal + ASPIRATION, 1.0),
                min(dual + ASPIRATION, 1.0),
                &self.iterate.point, &self.direction, self.trial.target,
            )
            self.equations.solve(&self.trial)
            if not reach(self.iterate, &self.trial) >= reach(self.iterate, &self.direction) + LEAST_GAIN:
                return
            self.direction, self.trial = self.trial, self.direction

    cdef int take_step(self) except -1 nogil:
        cdef Py_ssize_t pairs = self.iterate.pairs
        cdef Point point = self.iterate.point, change = self.direction.change
        cdef double primal = self.direction.primal_room, dual = self.direction.dual_room
        cdef double floor = mean_product(self.iterate, &self.direction, min(primal, 1.0), min(dual, 1.0))
        floor *= BLOCKING_SHARE
        primal = safe_step(
            pairs, point.slack, change.slack, primal, point.multiplier, change.multiplier, dual, floor
        )
        dual = safe_step(
            pairs, point.multiplier, change.multiplier, dual, point.slack, change.slack,
            self.direction.primal_room, floor,
        )
        if self.iterate.is_smooth:  # the dual residual then depends on the primal step
            primal = dual = min(primal, dual)
        if self.iterate.is_curved:
            primal = min(primal, CURVED_FRACTION * self.direction.primal_room)
            self.last_step = self.backtrack(primal) / primal
            primal = dual = self.last_step * primal
        self.iterate.move(&change, primal, dual)
        return 0

    cdef Py_ssize_t count_undecided(self) noexcept nogil:
        """The pairs whose smaller member the last direction did not single out as the one to vanish."""
        cdef Py_ssize_t k, count = 0
        cdef Point point = self.iterate.point, change = self.direction.change
        cdef double lead
        for k in range(self.iterate.pairs):
            lead = change.multiplier[k] * self.equations.inverse_multiplier[k]
            lead -= change.slack[k] * self.equations.inverse_slack[k]
            count += (lead if point.slack[k] < point.multiplier[k] else -lead) < DECIDED
        return count

    cdef double backtrack(self, double step) except -1 nogil:
        """Halve the step until the smooth terms rise above their tangents by less than step dv' H dv.

        For a feasible Newton step this is Armijo's rule; it needs no penalty weight for an infeasible one.
        """
        cdef Py_ssize_t size = self.iterate.program.size
        cdef const double* dv = self.direction.change.value
        multiply_entries(size, self.equations.hessian, dv, self.iterate.work)
        cdef double allowed = (
            MODEL_SHARE * dot(size, self.iterate.work, dv) + dot(size, self.iterate.slope, dv)
            - dot(self.iterate.program.columns, self.iterate.program.cost, dv)
        )
        cdef double rounding = 8.0 * DBL_EPSILON * (sum_abs(size, self.iterate.term_value) + 1.0)
        for _ in range(MOST_BACKTRACKS):
            copy(size, self.iterate.point.value, self.trial_point)
            axpy(size, step, dv, self.trial_point)
            self.iterate.evaluate_terms(
                self.trial_point, self.trial_value, self.trial_slope, self.trial_curvature
            )
            axpy(size, -1.0, self.iterate.term_value, self.trial_value)
            if total(size, self.trial_value) <= step * allowed + rounding:
                return step
            step *= 0.5
        return 0.0


cdef double reach(Iterate iterate, const Direction* direction) noexcept nogil:
    """The sum of the primal and the dual step. With smooth terms both are as short as the shorter."""
    cdef double primal = min(direction.primal_room, 1.0), dual = min(direction.dual_room, 1.0)
    return 2.0 * min(primal, dual) if iterate.is_smooth else primal + dual


cdef double mean_product(
    Iterate iterate, const Direction* direction, double primal, double dual
) noexcept nogil:
    products_after(iterate.pairs, primal, dual, &iterate.point, &direction.change, iterate.work)
    return max(total(iterate.pairs, iterate.work), 0.0) / max(iterate.pairs, 1)


cdef double safe_step(
    Py_ssize_t pairs, const double* own, const double* change, double room, const double* partner,
    const double* partner_change, double partner_room, double floor,
) noexcept nogil:
    """The step that leaves the blocking entry's product with its partner at ``floor``."""
    cdef Py_ssize_t k
    cdef double fraction = MOST_FRACTION
    if LEAST_FRACTION * room >= 1.0:
        return 1.0
    for k in range(pairs):
        if own[k] * MOST_FRACTION + room * change[k] <= 0.0:
            fraction = 1.0 - floor / (own[k] * (partner[k] + min(partner_room, 1.0) * partner_change[k]))
            break
    fraction = min(fraction, MOST_FRACTION) if LEAST_FRACTION < fraction <= 1.0 else LEAST_FRACTION
    return min(room * fraction, 1.0)


cdef vectorized aim(
    Py_ssize_t pairs, double mu, double trust, const Point* point, const Point* change, Target target
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(pairs):
        target[k] = mu - point.slack[k] * point.multiplier[k] - trust * change.slack[k] * change.multiplier[k]


cdef vectorized products_after(
    Py_ssize_t pairs, double primal, double dual, const Point* point, const Point* change, Target out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(pairs):
        out[k] = point.slack[k] + primal * change.slack[k]
        out[k] *= point.multiplier[k] + dual * change.multiplier[k]


cdef vectorized aim_at_band(
    Py_ssize_t pairs, double mu, double primal, double dual, const Point* point, const Direction* direction,
    Target target,
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double low = mu / BAND, high = mu * BAND
    products_after(pairs, primal, dual, point, &direction.change, target)
    for k in range(pairs):
        target[k] = direction.target[k] + larger(smaller(larger(target[k], low), high) - target[k], -high)
