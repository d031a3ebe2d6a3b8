"""The damped Newton method, and the barrier method on it (Boyd and Vandenberghe, chapters 9 and 11)."""

from libc.math cimport INFINITY

from convexdet._core.base.status cimport LIMIT, NUMERICAL, OPTIMAL, RUNNING

cdef double SUFFICIENT_DECREASE = 1e-4  # Armijo's fraction of the decrease that the slope promises
cdef double CENTERED = 0.1  # decrement / weight at which a point is near enough to the central path
cdef int MOST_BACKTRACKS = 60
cdef int MOST_CENTERING_STEPS = 200
cdef int MOST_WEIGHTS = 100


cdef class Objective:
    """A convex function that owns its point, its direction and its linear algebra.

    It starts at a point of its domain, with ``value`` set.
    """

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        """Set the direction and ``decrement``, and the monitor's figures. RUNNING, or a final status."""
        return NUMERICAL

    cdef bint is_solved(self, double tol) noexcept nogil:
        """Asked after ``find_direction``. Half the decrement estimates the distance to the least value."""
        return self.decrement <= 2.0 * tol

    cdef double longest_step(self) noexcept nogil:
        """The first step to try."""
        return 1.0

    cdef double try_step(self, double step) except? -1 nogil:
        """The value at point + step * direction: +inf or NaN outside the domain."""
        return INFINITY

    cdef int accept_step(self) except -1 nogil:
        """Move to the point that was tried last. The loop sets ``value``."""
        return 0


cdef class BarrierObjective(Objective):
    """f + weight * barrier, whose minimizers lead to a constrained minimizer of f as the weight falls."""

    cdef int set_weight(self, double weight) except -1 nogil:
        """Store the weight and bring ``value`` up to date."""
        self.weight = weight
        return 0

    cdef double relative_gap(self) noexcept nogil:
        """At a centered point, a bound on the distance from the optimum, in the units of ``tol``."""
        return INFINITY


cdef Status minimize(Objective objective, Monitor monitor, double tol, int most_steps) except RAISED nogil:
    """Take Newton steps. NUMERICAL means that they ran out, or that no step along the direction descends."""
    cdef Status status
    cdef int steps = 0
    while True:
        status = objective.find_direction(monitor)
        if status != RUNNING:
            return status
        if objective.is_solved(tol):
            return OPTIMAL
        if steps == most_steps:
            return NUMERICAL
        if monitor.step():
            return LIMIT
        if not backtrack(objective):
            return NUMERICAL
        steps += 1


cdef int backtrack(Objective objective) except -1 nogil:
    cdef double step = objective.longest_step(), value, promised, excess
    for _ in range(MOST_BACKTRACKS):
        value = objective.try_step(step)
        promised = step * objective.decrement
        if value <= objective.value - SUFFICIENT_DECREASE * promised + objective.rounding:
            objective.accept_step()
            objective.value = value
            return True
        # The least point of the parabola through both values, kept between a tenth and a half of the step.
        excess = value - objective.value + promised
        step *= min(max(0.5 * promised / excess, 0.1), 0.5) if excess < INFINITY else 0.5
    return False


cdef Status follow_path(
    BarrierObjective objective, Monitor monitor, double tol, double reduction
) except RAISED nogil:
    """Center, multiply the weight by ``reduction``, and repeat until the gap is within ``tol``."""
    cdef Status status
    for _ in range(MOST_WEIGHTS):
        status = minimize(objective, monitor, CENTERED * objective.weight, MOST_CENTERING_STEPS)
        if status != OPTIMAL or objective.relative_gap() <= tol:
            return status
        objective.set_weight(reduction * objective.weight)
    return NUMERICAL
