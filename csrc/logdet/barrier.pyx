"""A linear cost plus the barriers of some cones, as an objective for the barrier method.

    minimize  cost' x - log det F_0(x)   subject to  F_b(x) > 0,  E x = E start

That is the likelihood, with F_0 = S. In a search for a feasible point F_0 is one more constraint.
"""

cimport cython
from cpython.object cimport PyObject
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isnan

from convexdet._core.base.arrays cimport new_array, read_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport LIMIT, NUMERICAL, OPTIMAL, RAISED, RUNNING, Status
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, dot_abs, max_abs, scale
from convexdet._core.logdet.cone cimport Cone
from convexdet._core.logdet.equations cimport Equations
from convexdet._core.logdet.structure cimport Structure
from convexdet._core.newton.loop cimport BarrierObjective, follow_path

cdef double REDUCTION = 0.2  # of the weight, from one center to the next
cdef double NEAR_CENTER = 0.3  # the decrement there, as a fraction of the gap
cdef double ROOM = 0.1  # a start is well inside when it has this part of the room that might be left to gain
cdef int MOST_COSTLY_STEPS = 30  # by QR at one weight: more mean that rounding is in the way
cdef int SETTLING_STEPS = 3  # at the last weight, after which the tight directions are right to first order


cdef class Barrier(BarrierObjective):
    """The first ``matrices`` of the cones are matrix cones, and the very first is that of S."""

    cdef Arena arena
    cdef object owned
    cdef Structure structure
    cdef Equations equations
    cdef PyObject** cones
    cdef Py_ssize_t size, count, matrices, degree, costly_steps
    cdef const double* cost
    cdef double* x
    cdef double* best  # the point with the least gap so far
    cdef double* best_residual  # the gradient of the Lagrangian there
    cdef double* direction
    cdef double* gradient
    cdef double* pairs
    cdef double* work
    cdef double step, gap, final_gap, sufficient_gap, uncertainty
    cdef readonly double best_gap
    cdef bint factored, by_squares, has_likelihood

    def __init__(self, Structure structure, list cones, Py_ssize_t matrices, Equations equations, cost):
        cdef Py_ssize_t b, size = equations.size
        cdef Arena arena = Arena()
        self.arena, self.owned = arena, (tuple(cones), cost)
        self.structure, self.equations = structure, equations
        self.size, self.count, self.matrices, self.cost = size, len(cones), matrices, read_doubles(cost, size)
        self.cones = <PyObject**>arena.allocate(self.count, sizeof(PyObject*))
        for b in range(self.count):
            self.cones[b] = <PyObject*><Cone?>cones[b]
            self.degree += cones[b].degree
        self.x, self.best = arena.doubles(size), arena.doubles(size)
        self.best_residual = arena.doubles(size)
        self.direction, self.gradient = arena.doubles(size), arena.doubles(size)
        self.pairs = arena.doubles(2 * matrices * structure.n * structure.n)
        self.work = arena.doubles(structure.workspace(matrices))

    def run(self, start, double weight, double tol, double sufficient_gap, Monitor monitor):
        """Follow the path from a point inside the cones. Returns the status, and the best point.

        Past ``sufficient_gap`` it goes on toward ``tol`` only as long as the steps are cheap.
        """
        cdef Status status = NUMERICAL
        self.final_gap, self.sufficient_gap = tol, sufficient_gap
        copy(self.size, read_doubles(start, self.size), self.x)
        with nogil:
            if self.begin(weight):
                status = follow_path(self, monitor, tol, REDUCTION)
            if status == OPTIMAL and self.has_likelihood:
                self.polish()
        return status, new_array(self.best, self.size)

    @property
    def residual(self):
        return new_array(self.best_residual, self.size)

    cdef int polish(self) except -1 nogil:
        """Take the last direction too: it is paid for, and it squares the error."""
        if self.longest_step() == 1.0 and self.try_step(1.0) <= self.rounding:
            self.accept_step()
            copy(self.size, self.x, self.best)
        return 0

    cdef bint begin(self, double weight) except -1 nogil:
        cdef Py_ssize_t b
        self.set_weight(weight)
        self.best_gap = INFINITY
        copy(self.size, self.x, self.best)
        for b in range(self.count):
            if not center_dual(<Cone>self.cones[b], self.x):
                return False
        return True

    cdef int set_weight(self, double weight) except -1 nogil:
        cdef Py_ssize_t b
        self.weight, self.costly_steps = weight, 0
        # Far from the optimum log det S is a barrier too: at a lesser weight than the rest it would jam.
        for b in range(self.count):
            (<Cone>self.cones[b]).weight = max(weight, 1.0) if b == 0 and self.has_likelihood else weight
        return 0

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        """By Cholesky's method until that fails, and from then on by QR. A new weight keeps the factor."""
        if not self.by_squares:
            if self.factored or self.factor(monitor):
                self.solve(monitor)
                if self.uncertainty <= self.decrement + self.weight * self.degree:
                    return RUNNING
            if self.best_gap <= self.sufficient_gap:
                return NUMERICAL
            self.by_squares, self.factored = True, False
        if not self.factored:
            self.costly_steps += 1
            if self.costly_steps > MOST_COSTLY_STEPS:
                return NUMERICAL
            if not self.factor_squares(monitor):
                return LIMIT
        self.solve(monitor)
        return RUNNING if self.decrement < INFINITY else NUMERICAL

    cdef void solve(self, Monitor monitor) noexcept nogil:
        cdef Py_ssize_t b
        self.factored = True
        copy(self.size, self.cost, self.gradient)
        for b in range(self.count):
            (<Cone>self.cones[b]).add_gradient(self.gradient)
        self.equations.reduce(self.gradient)
        copy(self.size, self.gradient, self.direction)
        scale(self.size, -1.0, self.direction)
        self.equations.solve(self.direction)
        self.decrement = -dot(self.size, self.gradient, self.direction)
        self.value, self.rounding = 0.0, DBL_EPSILON * dot_abs(self.size, self.cost, self.direction)
        for b in range(self.count):
            self.decrement += (<Cone>self.cones[b]).follow(self.direction)
            (<Cone>self.cones[b]).follow_with_dual()
            self.rounding += 4.0 * DBL_EPSILON * rounding_units(<Cone>self.cones[b])
        self.measure(monitor)

    cdef bint factor(self, Monitor monitor) noexcept nogil:
        cdef Py_ssize_t b, area = self.structure.n * self.structure.n
        cdef Py_ssize_t corner = (self.size - self.structure.size) * (self.size + 1)
        cdef double* H = self.equations.H
        clear(self.size * self.size, H)
        for b in range(self.count):
            (<Cone>self.cones[b]).add_hessian(H, self.pairs + 2 * area * min(b, self.matrices))
        self.structure.add_curvature(self.matrices, self.pairs, H + corner, self.size, self.work)
        monitor.factorizations += 1
        return self.equations.factor(not self.has_likelihood)

    cdef int factor_squares(self, Monitor monitor) except -1 nogil:
        """False if the monitor stopped it."""
        cdef Py_ssize_t b, index
        self.equations.start_squares()
        for b in range(self.count):
            for index in range((<Cone>self.cones[b]).count_roots()):
                if monitor.poll():
                    return False
                clear(self.size, self.gradient)
                (<Cone>self.cones[b]).add_root(index, self.gradient)
                self.equations.add_square(self.gradient)
        self.equations.absorb_squares()
        monitor.factorizations += 1
        return True

    cdef void measure(self, Monitor monitor) noexcept nogil:
        """The duality gap that the multipliers prove after their full step: infinite if they leave a cone."""
        cdef Py_ssize_t b
        cdef double* residual = self.gradient
        copy(self.size, self.cost, residual)
        self.gap = 0.0
        for b in range(self.count):
            self.gap += gap_of(<Cone>self.cones[b], b == 0 and self.has_likelihood, residual)
        self.equations.reduce(residual)
        self.uncertainty = fabs(dot(self.size, residual, self.x))
        if not self.has_likelihood:  # a proof must hold at every point, and their entries reach about 1
            self.uncertainty = max(self.uncertainty, max_abs(self.size, residual))
        self.gap = INFINITY if isnan(self.gap) else max(self.gap, 0.0)
        monitor.gap, monitor.dual_residual = self.gap + self.uncertainty, max_abs(self.size, residual)
        monitor.objective = dot(self.size, self.cost, self.x)
        if self.has_likelihood:
            monitor.objective += (<Cone>self.cones[0]).barrier
        if monitor.gap < self.best_gap or self.best_gap == INFINITY:
            self.best_gap = monitor.gap
            copy(self.size, residual, self.best_residual)
            copy(self.size, self.x, self.best)

    cdef bint is_solved(self, double tol) noexcept nogil:
        cdef double near = NEAR_CENTER * self.weight * self.degree + self.rounding
        return self.gap < INFINITY and self.decrement <= near

    cdef double relative_gap(self) noexcept nogil:
        return self.gap - self.rounding

    cdef double longest_step(self) noexcept nogil:
        cdef Py_ssize_t b
        cdef double step = 1.0
        for b in range(self.count):
            step = primal_room(<Cone>self.cones[b], step)
        return step

    cdef double try_step(self, double step) except? -1 nogil:
        """The change in value, which unlike the value itself is known to many digits."""
        cdef Py_ssize_t b
        cdef double change = step * dot(self.size, self.cost, self.direction)
        self.step = step
        for b in range(self.count):
            change += (<Cone>self.cones[b]).try_step(step)
        return change

    cdef int accept_step(self) except -1 nogil:
        cdef Py_ssize_t b
        axpy(self.size, self.step, self.direction, self.x)
        for b in range(self.count):
            (<Cone>self.cones[b]).accept_step(self.step)
        self.factored = False
        return 0


@cython.final
cdef class Likelihood(Barrier):
    """The barrier of the first cone is the objective's own, so its weight does not fall below 1."""

    def __cinit__(self, *arguments):
        self.has_likelihood = True


@cython.final
cdef class Margin(Barrier):
    """The cost is a shift t of every cone, and what is wanted is the sign of its least value."""

    cdef public double resolution  # a least shift that is nearer zero than this has no sign
    cdef public bint needs_room  # whether the shift must be clearly negative, or may be about zero
    cdef int final_steps

    cdef bint is_solved(self, double tol) noexcept nogil:
        if self.is_decided():
            return True
        self.final_steps += self.gap <= self.final_gap
        if self.gap <= self.final_gap and self.final_steps <= SETTLING_STEPS:
            return False
        return Barrier.is_solved(self, tol)

    cdef double relative_gap(self) noexcept nogil:
        return 0.0 if self.is_decided() else self.gap

    cdef bint is_decided(self) noexcept nogil:
        """Whether the shift is low enough, or is proved to stay above zero."""
        cdef double shift = dot(self.size, self.cost, self.x)
        cdef double room = max(self.resolution, ROOM * min(self.gap, 1.0))
        cdef double enough = -room if self.needs_room else self.resolution
        cdef bint decided = shift < enough or shift - self.gap - self.uncertainty > self.resolution
        if decided:
            copy(self.size, self.x, self.best)
        return decided


cdef bint center_dual(Cone cone, const double* x) noexcept nogil:
    """Start the cone at x with  Z F = weight I, and say whether x is inside it."""
    cone.start(x)
    cone.barrier = -cone.log_det_along(cone.slack, 0.0, cone.slack)
    cone.invert()
    copy(cone.length, cone.inverse, cone.dual)
    scale(cone.length, cone.weight, cone.dual)
    return not isnan(cone.barrier)


cdef inline double rounding_units(Cone cone) noexcept nogil:
    return cone.weight * (cone.sensitivity + fabs(cone.barrier))


cdef inline double primal_room(Cone cone, double step) noexcept nogil:
    return cone.room(cone.slack, cone.slack_step, step)


cdef double gap_of(Cone cone, bint is_likelihood, double* residual) noexcept nogil:
    """The cone's share of the gap: NaN if its multiplier is outside it. Its force leaves ``residual``."""
    cdef double log_det = cone.log_det_along(cone.dual, 1.0, cone.dual_step)
    copy(cone.length, cone.dual, cone.trial)
    axpy(cone.length, 1.0, cone.dual_step, cone.trial)
    cone.add_adjoint(-1.0, cone.trial, residual)
    cdef double gap = dot(cone.length, cone.trial, cone.slack)
    if is_likelihood or isnan(log_det):
        return gap - cone.degree + cone.barrier - log_det
    return gap
