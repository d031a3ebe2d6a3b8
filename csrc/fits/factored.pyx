"""The Newton step from a factor of the whole Hessian."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.status cimport NUMERICAL, RUNNING
from convexdet._core.fits.active cimport new_active_set
from convexdet._core.fits.conjugate cimport new_outdated
from convexdet._core.fits.design cimport Block
from convexdet._core.fits.hinges cimport Hinge, new_pieces
from convexdet._core.fits.pieces cimport fall, least_slope
from convexdet._core.fits.pivots cimport Quadratic
from convexdet._core.fits.sweep cimport GRADIENT, HESSIAN
from convexdet._core.fits.triangle cimport new_triangle, scattered
from convexdet._core.linalg.blas cimport mirror
from convexdet._core.linalg.cholesky cimport solve_upper, solve_upper_transposed
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, dot_abs, max_abs, minimum, scale

# Past this condition a Gram matrix no longer gives steps that converge quickly, and a careful sweep must.
cdef double MOST_CONDITION = 1e10
# Least squares is wanted to the last digit, which takes careful sums from this condition on. They cost
# several times more, so they are the rule only while the factorization is under this many operations.
cdef double MOST_PLAIN_CONDITION = 1e5, AFFORDABLE_CARE = 1e6
# Under this share of its diagonal entry a Gram matrix's pivot may be all rounding. A column that depends on
# much larger ones keeps more.
cdef double LOST_PIVOT = 1e-12, SUSPECT_PIVOT = 1e-7
# A combination of columns that cancels to this share of its terms is zero. It comes from the Gram matrix, so
# past a hundred rows the share grows with the rounding of their sums.
cdef double NULL_SHARE = 1e-12
# The spring on a dependent coefficient: so stiff that it stays or, where hinges may need it, so soft that it
# hardly slows their steps.
cdef double PINNED = 1e30, LOOSE = 1e-5
# If the decrement falls by less than this factor the springs are in the way, and are loosened by it.
cdef double SLOW = 0.5, LOOSEST = 1e-9
# A step that gains under this share of the objective seldom makes a rate negative, so it is checked only
# afterwards.
cdef double SHORT_STEP = 0.05
# An iterative step shrinks the decrement as much as an exact one would, which is by about this times its
# share of the objective.
cdef double CUBIC = 0.1, LEAST_ACCURACY = 1e-2
cdef double LEAST_NORM = 1e-140  # of a column whose squares keep their digits
cdef double RATE_ROUNDING = 64 * DBL_EPSILON


@cython.final
cdef class FactoredModel(Model):
    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        self.is_outdated = self.is_outdated or renew
        if renew and (self.outdated is None or self.outdated.is_worn()):
            self.is_stale = True
        self.sweep.evaluate(point, HESSIAN if self.is_stale else GRADIENT)
        cdef Py_ssize_t j, lead = self.sweep.design.lead, w = self.triangle.size, p = w - lead
        cdef double* corner = self.sweep.gram + lead * (w + 1)
        if self.is_stale and self.coupling != NULL:
            for j in range(p):
                axpy(p - j - 1, 1.0, self.coupling + j * (p + 1) + 1, corner + j * (w + 1) + 1)
        return 0

    cdef bint admits_rows(self, const double* point) except -1 nogil:
        return self.counts == NULL or not self.guard_rows(point, self.sweep.predictor)

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        cdef Status status
        cdef bint is_safe
        cdef bint needs_springs = self.sweep.careful and not self.pins_dependent
        if self.is_stale or needs_springs:
            monitor.factorizations += 1
            if not self.factor():
                return NUMERICAL
        if needs_springs:
            self.hold_on_kinks(point)
        while True:
            if self.hinges.count == 0:
                self.step_freely(point, target, monitor)
            else:
                status = self.step_by_pivots(point, target, monitor)
                if status == NUMERICAL:
                    status = self.step_by_duals(point, target, monitor)
                if status != RUNNING:
                    return status
            is_safe = self.hinges.count == 0 and self.decrement < SHORT_STEP * self.sweep.value
            if self.counts == NULL or is_safe:
                return RUNNING
            self.sweep.predict(target, self.row_work)
            if not self.guard_rows(target, self.row_work):
                return RUNNING

    cdef int step_freely(self, const double* point, double* target, Monitor monitor) except -1 nogil:
        cdef Py_ssize_t n = self.triangle.size
        cdef double share, wanted
        self.dual_residual = max_abs(n, self.sweep.gradient)
        copy(n, self.sweep.gradient, target)
        solve_upper_transposed(n, self.triangle.R, n, target)
        self.decrement = dot(n, target, target)
        if self.is_outdated:
            share = CUBIC * self.decrement / (self.sweep.unit * self.sweep.design.rows)
            wanted = max(min(share, LEAST_ACCURACY) * self.decrement, LEAST_ACCURACY * self.negligible)
            self.decrement = self.outdated.find_step(self.stiffness, wanted, monitor)
            copy(n, self.outdated.step, target)
        else:
            solve_upper(n, self.triangle.R, n, target)
            scale(n, -1.0, target)
        axpy(n, 1.0, point, target)
        return 0

    cdef Status step_by_pivots(
        self, const double* point, double* target, Monitor monitor
    ) except RAISED nogil:
        """The quicker way, which needs a Gram matrix and a point within its bounds."""
        cdef Py_ssize_t j, n = self.triangle.size
        if self.pieces == NULL or self.hinges.violation(point, False) > 0.0:
            return NUMERICAL
        self.pivots.may_be_singular = self.triangle.dependent_count > 0
        copy(n, point, target)
        cdef Quadratic quadratic = Quadratic(n, n, NULL, self.sweep.gram, self.stiffness, self.sweep.gradient)
        cdef Status status = self.pivots.minimize(quadratic, self.pieces, target, monitor)
        self.decrement = fall(n, self.pieces, point, target, self.sweep.gradient)
        for j in range(n):
            self.work[j] = least_slope(self.pieces + j, point[j], self.sweep.gradient[j])
        self.dual_residual = max_abs(n, self.work)
        return status

    cdef Status step_by_duals(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        cdef Py_ssize_t n = self.triangle.size
        cdef Status status = self.active.minimize(point, self.sweep.gradient, target, monitor)
        copy(n, target, self.work)
        axpy(n, -1.0, point, self.work)
        cdef double earlier = self.decrement
        self.decrement = self.triangle.energy(self.work) + self.hinges.slackness(point)
        if self.sweep.careful and SLOW * earlier < self.decrement < earlier:
            self.looseness = max(SLOW * self.looseness, LOOSEST)
        copy(n, self.sweep.gradient, self.work)
        self.hinges.add_multipliers(self.work)
        self.dual_residual = max_abs(n, self.work)
        return status

    cdef void forget(self) noexcept nogil:
        """Keep nothing of the last solve but the triangle, so that the next does not depend on it."""
        cdef Py_ssize_t k
        for k in range(self.hinges.count):
            self.hinges.items[k].multiplier = 0.0
        self.looseness, self.decrement = LOOSE, 0.0
        if self.pivots is not None:
            self.pivots.is_timid = False
        if self.active is not None:
            self.active.reset()

    cdef bint factor(self) except -1 nogil:
        """Renew the triangle. False means that only a careful sweep can give it."""
        cdef double stiffness, limit = MOST_CONDITION, n = self.triangle.size
        if self.sweep.careful:
            self.triangle.adopt(self.sweep.gram, self.stiffness)
            if self.is_out_of_range():
                return False
        else:
            if self.sweep.term.is_quadratic and self.sweep.design.rows * n * n <= AFFORDABLE_CARE:
                limit = MOST_PLAIN_CONDITION
            if not (
                self.triangle.factor(self.sweep.gram, self.stiffness, LOST_PIVOT) <= limit
                or self.triangle.factor(self.sweep.gram, self.stiffness, SUSPECT_PIVOT) <= limit
            ):
                return False
            if self.triangle.dependent_count > self.verified_count and not self.confirms_dependence():
                return False
        if self.triangle.dependent_count:
            self.lend_norms()
            stiffness = PINNED if self.pins_dependent else self.looseness
            self.triangle.hold_dependent(stiffness, not self.sweep.careful)
        if self.active is not None:
            self.active.reset()
        if self.pieces != NULL:
            mirror(0, self.triangle.size, self.sweep.gram, self.triangle.size)
        if self.outdated is not None:
            self.outdated.age = 0
        self.is_stale = self.is_outdated = False
        return True

    cdef void lend_norms(self) noexcept nogil:
        """A column of zeros says nothing of its coefficient's units, so its spring follows its hinges'."""
        cdef Py_ssize_t j, k, n = self.triangle.size
        cdef double least
        copy(n, self.norm, self.work)  # norms that were lent on, from hinge to hinge, would shrink each time
        for j in range(n):
            if self.norm[j] == 0.0:
                least = INFINITY
                for k in range(self.hinges.count):
                    least = min(least, implied_norm(self.hinges.items + k, j, n, self.work))
                self.norm[j] = least if least < INFINITY else 0.0

    cdef void hold_on_kinks(self, const double* point) noexcept nogil:
        """The active-set method starts without its hinges, where an ill-conditioned Hessian sends it too far
        to return accurately. Soft springs prevent that, and cost nothing on the coefficients that stay on
        their kinks."""
        cdef Py_ssize_t k
        cdef Hinge hinge
        clear(self.triangle.size, self.work)
        for k in range(self.hinges.count):
            hinge = self.hinges.items[k]
            if hinge.normal == NULL and point[hinge.variable] == hinge.position:
                self.work[hinge.variable] = self.looseness * self.norm[hinge.variable]
        self.triangle.append_diagonal(self.work)

    cdef bint is_out_of_range(self) except -1 nogil:
        """Whether the squares of some column have overflowed, or underflowed so that it seems to be zero."""
        cdef Py_ssize_t j
        for j in range(self.triangle.size):
            self.work[j] = 0.0 if LEAST_NORM <= self.norm[j] < INFINITY else 2.0 + scattered(j)
        return max_abs(self.triangle.size, self.work) > 0.0 and self.largest_predictor(self.work) > 0.0

    cdef double largest_predictor(self, const double* u) except? -1 nogil:
        if self.row_work == NULL:
            self.row_work = self.hinges.memory.doubles(self.sweep.design.rows)
        self.sweep.predict(u, self.row_work)
        return max_abs(self.sweep.design.rows, self.row_work)

    cdef bint confirms_dependence(self) except -1 nogil:
        """Whether the columns that lost their pivots cancel in the data, and not just in the Gram matrix."""
        cdef Py_ssize_t j
        if self.has_smooth_prior or self.sweep.stride > 1:
            return not self.has_smooth_prior  # a sample only gives a start
        self.triangle.null_vector(self.work)
        cdef double remainder = self.largest_predictor(self.work)
        for j in range(self.triangle.size):
            self.work[j] *= scattered(j)
        cdef double share = NULL_SHARE * max(sqrt(self.sweep.design.rows / 100.0), 1.0)
        if not remainder <= share * self.largest_predictor(self.work):
            return False
        self.verified_count = self.triangle.dependent_count
        return True

    cdef Py_ssize_t guard_rows(self, const double* point, const double* predictor) except -1 nogil:
        """Give a hinge to the most negative zero-count row in each stretch of the data; return how many."""
        cdef Py_ssize_t i, stretch, worst, rows = self.sweep.design.rows, n = self.triangle.size, added = 0
        if minimum(rows, predictor) >= 0.0:
            return 0
        cdef double least, floor = -RATE_ROUNDING * max_abs(rows, predictor)
        for stretch in range(2 * n):
            worst, least = -1, floor
            for i in range(rows * stretch // (2 * n), rows * (stretch + 1) // (2 * n)):
                if predictor[i] < least and self.counts[i] == 0.0 and not self.guarded[i]:
                    worst, least = i, predictor[i]
            if worst >= 0:
                self.sweep.design.load(Block(worst, 1, self.work))
                if least < -RATE_ROUNDING * dot_abs(n, self.work, point):
                    copy(n, self.work, self.hinges.append(True, 0.0, -INFINITY, 0.0).normal)
                    self.guarded[worst], self.pieces, added = True, NULL, added + 1
        return added


cdef double implied_norm(const Hinge* hinge, Py_ssize_t j, Py_ssize_t n, const double* norm) noexcept nogil:
    """One over the move of coefficient j that matters to a hinge, or infinity if the hinge does not tell."""
    cdef Py_ssize_t i
    cdef double reach = 0.0
    if hinge.normal == NULL:
        return hinge.right - hinge.left if hinge.variable == j else INFINITY
    if hinge.normal[j] == 0.0:
        return INFINITY
    for i in range(n):
        if norm[i] > 0.0:
            reach = max(reach, fabs(hinge.normal[i]) / norm[i])
    return fabs(hinge.normal[j]) / (reach or fabs(hinge.position))


cdef FactoredModel new_factored_model(Sweep sweep, Hinges hinges, const double* counts, Term prior):
    cdef FactoredModel model = FactoredModel.__new__(FactoredModel)
    model.sweep, model.hinges = sweep, hinges
    model.counts, model.has_smooth_prior = counts, prior is not None
    if prior is not None:
        model.coupling = prior.coupling
    model.triangle = new_triangle(hinges.width, hinges.memory)
    model.work = hinges.memory.doubles(sweep.design.pitch)
    model.norm, model.is_stale, model.pins_dependent = model.triangle.norm, True, hinges.count == 0
    model.is_exact, model.looseness = True, LOOSE
    if hinges.count or counts != NULL:
        model.active = new_active_set(hinges, model.triangle)
    elif not (sweep.careful or sweep.term.is_quadratic or model.coupling != NULL):
        model.outdated = new_outdated(sweep, model.triangle)
    if hinges.count and hinges.items[hinges.count - 1].normal == NULL and not sweep.careful:
        model.pieces, model.pivots = new_pieces(hinges), Pivots.__new__(Pivots)
        model.pivots.reserve(hinges.width, hinges.memory)
    if counts != NULL:
        model.guarded = hinges.memory.flags(sweep.design.rows)
        model.row_work = hinges.memory.doubles(sweep.design.rows)
    return model
