"""The distribution nearest to q, in KL divergence, under a few limits on expectations."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, log

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RAISED, RUNNING, Status
from convexdet._core.entropy.family cimport Family
from convexdet._core.entropy.model_step cimport ModelStep
from convexdet._core.linalg.simd cimport Source, Target, vector_log, vectorized
from convexdet._core.linalg.vectors cimport dot, maximum, minimum
from convexdet._core.newton.loop cimport Objective, minimize

from numpy import empty

# The probabilities are the answer, not just the objective, and these digits cost half a Newton step.
cdef double EXTRA_ACCURACY = 1e-4
cdef double SUM_ROUNDING = 16.0 * DBL_EPSILON  # of an expectation, relative to its mean absolute deviation
# A step divides an unwanted probability by e, so reaching a limit of 1e-300 takes 700 of them.
cdef int MOST_STEPS = 800
cdef int MOST_IDLE_STEPS = 40  # in a row without a new least decrement, or a fall of the value
cdef double LONGEST_RISE = 1e3  # of a logit in one step: beyond it nothing else keeps any mass
# Where limits force zeros no multipliers exist: the logits there still fall by 1 or more at every step.
cdef double STILL_FALLING = -0.5
cdef double DRAINED = 1e-11
# A large support starts from the answer on a sample. A prime stride meets every column of a grid.
cdef Py_ssize_t SAMPLED_POINTS = 15000, STRIDE = 29
cdef double SAMPLE_TOL = 1e-2
cdef int MOST_SAMPLE_STEPS = 25


cdef struct Limits:
    Py_ssize_t count
    const double** functions
    double* lower
    double* upper
    double* least  # of each function, over the points that can have mass
    double* most


@cython.final
cdef class EntropyDual(Objective):
    """log sum q exp(y' f) - sum min(lower y, upper y): minus the dual function, zero at y = 0."""

    cdef Limits limits
    cdef Family family
    cdef ModelStep model
    cdef double* y
    cdef double ceiling  # no distribution is as far as this from q
    cdef double miss  # the largest relative distance of a moment from where its multiplier puts it
    cdef double step, least_decrement, last_value
    cdef int idle_steps

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        if -self.value > self.ceiling:
            return INFEASIBLE
        self.family.measure()
        monitor.factorizations += 1
        self.compare_moments(monitor)
        self.model.solve(self.family.factor, self.family.deviation, self.y)
        self.decrement = -self.limit_change(1.0)
        self.idle_steps += 1
        if self.decrement < self.least_decrement or self.value < self.last_value - monitor.tol:
            self.idle_steps = 0
        self.least_decrement, self.last_value = min(self.least_decrement, self.decrement), self.value
        return RUNNING if isfinite(self.decrement) and self.idle_steps < MOST_IDLE_STEPS else NUMERICAL

    cdef void compare_moments(self, Monitor monitor) noexcept nogil:
        """Give the model the distances to the limits, and judge them."""
        cdef Py_ssize_t j
        cdef double centre, excess, below, above, spread, miss, gap = 0.0, violation = 0.0, sizes = 1.0
        self.miss = 0.0
        for j in range(self.limits.count):
            centre, excess = self.family.sweep.centre[j], self.family.excess[j]
            below = self.model.below[j] = self.limits.lower[j] - centre - excess
            above = self.model.above[j] = self.limits.upper[j] - centre - excess
            # A rare event's deviation is far above its probability, which is the scale that matters.
            spread = fabs(excess) + min(
                self.family.deviation[j], centre - self.limits.least[j], self.limits.most[j] - centre
            )
            self.model.noise[j] = SUM_ROUNDING * spread + 2.0 * DBL_EPSILON * fabs(centre)
            miss = max(below, -above, 0.0)
            violation = max(violation, miss)
            if self.y[j] != 0.0:
                miss = fabs(below if self.y[j] > 0.0 else above)
                gap += miss * fabs(self.y[j])
                sizes += spread * fabs(self.y[j])
            if miss > self.model.noise[j]:
                self.miss = max(self.miss, miss / spread if spread > 0.0 else INFINITY)
        self.rounding = SUM_ROUNDING * (sizes + fabs(self.value))
        monitor.objective, monitor.gap, monitor.primal_residual = -self.value, gap, violation

    cdef double limit_change(self, double step) noexcept nogil:
        """The change of -sum min((lower - E f) y, (upper - E f) y) along the direction."""
        cdef Py_ssize_t j
        cdef double old, move, below, above, change = 0.0
        for j in range(self.limits.count):
            old, move = self.y[j], step * self.model.step[j]
            below, above = self.model.below[j], self.model.above[j]
            if old * (old + move) > 0.0:
                change -= move * (below if old > 0.0 else above)
            else:
                change += support_term(old, below, above) - support_term(old + move, below, above)
        return change

    cdef bint is_solved(self, double tol) noexcept nogil:
        """Nearly dependent functions leave noise in the decrement; once it stops falling, ``tol`` will do."""
        cdef double goal = tol if self.idle_steps > 1 else EXTRA_ACCURACY * tol
        return self.miss <= goal and self.decrement <= goal

    cdef double longest_step(self) noexcept nogil:
        self.family.aim(self.model.step)
        if self.decrement < LONGEST_RISE:
            return 1.0
        return LONGEST_RISE / max(maximum(self.family.sweep.points, self.family.sweep.change), LONGEST_RISE)

    cdef double try_step(self, double step) except? -1 nogil:
        cdef double drift = step * dot(self.limits.count, self.model.step, self.family.excess)
        self.step = step
        return self.value + (self.family.try_step(step) - drift + self.limit_change(step))

    cdef int accept_step(self) except -1 nogil:
        cdef Py_ssize_t j
        self.family.accept_step()
        for j in range(self.limits.count):
            self.y[j] += self.step * self.model.step[j]
        return 0

    cdef void start(self, const double* q) noexcept nogil:
        """Begin at q, on the points that the limits allow."""
        cdef Py_ssize_t j, points = self.family.sweep.points
        cdef double* logit = self.family.sweep.logit
        cdef double* amplitude = self.family.sweep.amplitude
        if q != NULL:
            take_logs(points, q, logit)
        drop_forbidden(&self.limits, points, logit)
        if maximum(points, logit) == -INFINITY:
            self.ceiling = -INFINITY
            return
        replace_impossible(points, logit, amplitude)
        self.ceiling = 1.0 + log(points) - minimum(points, amplitude)
        self.family.try_step(0.0)
        self.family.accept_step()
        for j in range(self.limits.count):
            self.family.sweep.centre[j] = min(max(0.0, self.limits.least[j]), self.limits.most[j])

    cdef int start_from(self, EntropyDual sample) except -1 nogil:
        """Move from y = 0 to a sample's multipliers, if those are better."""
        cdef Py_ssize_t j
        cdef double* centre = self.family.sweep.centre
        for j in range(self.limits.count):
            centre[j], self.model.step[j] = sample.family.sweep.centre[j], sample.y[j]
            self.model.below[j] = self.limits.lower[j] - centre[j]
            self.model.above[j] = self.limits.upper[j] - centre[j]
        self.family.aim(self.model.step)
        self.value = self.try_step(1.0)
        if not self.value < 0.0:
            self.value = 0.0
            self.try_step(0.0)
        return self.accept_step()

    cdef void write_probabilities(self, bint solved) noexcept nogil:
        """Square the amplitudes, and drop the mass that the iteration was still draining away."""
        cdef Py_ssize_t points = self.family.sweep.points
        cdef double* change = self.family.sweep.change
        cdef double negligible = 0.0
        if solved and minimum(points, change) < STILL_FALLING:
            self.family.aim(self.model.step)
            negligible = DRAINED
        square(points, 1.0 / self.family.mass, change, negligible, self.family.sweep.amplitude)


cdef inline double support_term(double y, double below, double above) noexcept nogil:
    return y * below if y > 0.0 else y * above if y < 0.0 else 0.0


cdef Limits read_limits(Arena memory, object rows, Py_ssize_t points) except *:
    cdef Py_ssize_t j, count = len(rows)
    cdef Limits limits = Limits(
        count, <const double**>memory.allocate(count, sizeof(double*)), memory.doubles(count),
        memory.doubles(count), memory.doubles(count), memory.doubles(count),
    )
    for j in range(count):
        values, limits.lower[j], limits.upper[j] = rows[j]
        limits.functions[j] = read_doubles(values, points)
    return limits


cdef void drop_forbidden(Limits* limits, Py_ssize_t points, double* logit) noexcept nogil:
    """A limit at a function's extreme leaves mass only where that is reached: other logits become -inf."""
    cdef Py_ssize_t i, j = 0, settled = 0
    cdef const double* f
    cdef double low, high
    cdef bint whole = minimum(points, logit) > -INFINITY
    while settled < limits.count:
        f, low, high = limits.functions[j], INFINITY, -INFINITY
        if whole:
            low, high = minimum(points, f), maximum(points, f)
        else:
            for i in range(points):
                if logit[i] > -INFINITY:
                    low, high = min(low, f[i]), max(high, f[i])
        limits.least[j], limits.most[j] = low, high
        settled += 1
        if low < high and (limits.upper[j] <= low or limits.lower[j] >= high):
            for i in range(points):
                if f[i] != (low if limits.upper[j] <= low else high):
                    logit[i] = -INFINITY
            whole, settled = False, 0
        j = (j + 1) % limits.count


cdef vectorized take_logs(Py_ssize_t size, Source q, Target out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = vector_log(q[i])


cdef vectorized replace_impossible(Py_ssize_t size, Source logit, Target out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = logit[i] if logit[i] > -INFINITY else 0.0


cdef vectorized square(
    Py_ssize_t size, double factor, Source change, double negligible, Target p
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(size):
        value = factor * p[i] * p[i]
        p[i] = 0.0 if (change[i] < STILL_FALLING) & (value < negligible) else value


def close_forbidden(rows, upper):
    """Set the upper limit to zero at the points to which these (values, lower, upper) leave no mass."""
    cdef Py_ssize_t i, points = len(upper)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Limits limits = read_limits(memory, rows, points)
    cdef double* most = write_doubles(upper, points)
    cdef double* logit = memory.doubles(points)
    for i in range(points):
        logit[i] = 0.0 if most[i] > 0.0 else -INFINITY
    drop_forbidden(&limits, points, logit)
    for i in range(points):
        most[i] = 0.0 if logit[i] < 0.0 else most[i]


cdef EntropyDual new_dual(Arena memory, object rows, object q, Py_ssize_t points, double* p):
    cdef EntropyDual dual = EntropyDual.__new__(EntropyDual)
    cdef const double* reference = NULL
    if q is not None:
        reference = read_doubles(q, points)
    dual.limits = read_limits(memory, rows, points)
    dual.family, dual.model = Family.__new__(Family), ModelStep.__new__(ModelStep)
    dual.family.allocate(memory, points, dual.limits.count, dual.limits.functions, p)
    dual.model.allocate(memory, dual.limits.count)
    dual.y, dual.least_decrement = memory.doubles(dual.limits.count), INFINITY
    with nogil:
        dual.start(reference)
    return dual


cdef int start_from_sample(EntropyDual dual, Arena memory, object rows, object q, Monitor monitor) except -1:
    chosen = slice(STRIDE // 2, None, STRIDE)
    rows = [(values[chosen].copy(), lower, upper) for values, lower, upper in rows]
    cdef Py_ssize_t points = len(rows[0][0])
    cdef EntropyDual sample = new_dual(
        memory, rows, None if q is None else q[chosen].copy(), points, memory.doubles(points)
    )
    with nogil:
        if minimize(sample, monitor, SAMPLE_TOL, MOST_SAMPLE_STEPS) == OPTIMAL:
            dual.start_from(sample)
    return 0


def nearest_distribution(rows, q, Py_ssize_t points, Monitor monitor):
    """Minimize KL(p || q) with lower <= values' p <= upper for each row; None is the uniform q.

    Returns the status and p.
    """
    cdef Arena memory = Arena.__new__(Arena)
    p = empty(points)
    cdef EntropyDual dual = new_dual(memory, rows, q, points, write_doubles(p, points))
    cdef Status status
    if points >= SAMPLED_POINTS and rows and dual.ceiling > 0.0:
        start_from_sample(dual, memory, rows, q, monitor)
    with nogil:
        status = minimize(dual, monitor, monitor.tol, MOST_STEPS)
        dual.write_probabilities(status == OPTIMAL)
    return <int>status, p
