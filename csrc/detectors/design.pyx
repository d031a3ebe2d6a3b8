"""A design from start to end: estimate the multipliers, freeze the clear decisions, solve the rest, verify.

The terms that are frozen and released are the choices. A small design releases them all at once.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.arrays cimport write_doubles
from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, RUNNING
from convexdet._core.detectors.lottery cimport draw_decisions
from convexdet._core.detectors.pricing cimport new_pricing
from convexdet._core.detectors.restricted cimport Restricted, new_restricted
from convexdet._core.detectors.risks cimport new_risks
from convexdet._core.detectors.smoothed cimport new_smoothed_dual
from convexdet._core.freeze.loop cimport freeze_and_verify
from convexdet._core.linalg.vectors cimport clear, copy, dot, dot_abs, fill, max_abs

import numpy as np

cdef object empty = np.empty

# Up to this many, solving with them all is quicker than estimating: a vertex takes one for each binding row.
cdef Py_ssize_t FEW_ALTERNATIVES = 150, ALTERNATIVES_PER_ROW = 3
# How many alternatives are released at first: a multiple of the doubtful outcomes, or where those are many,
# and so tied, of the imbalance that drawing their decisions leaves.
cdef double LEAST_RELEASED = 30.0, RELEASED_PER_DOUBT = 10.0, RELEASED_PER_IMBALANCE = 12.0
cdef double UNIT_DRIFT = 100.0  # an answer found in units that were off by more is found again
cdef int MOST_RESCALINGS = 40  # each gains about ten digits
cdef double GOOD_ENOUGH = 0.1  # of tol: such a gap, left after a first correction, comes from near ties
cdef double PROOF_ROUNDING = 1e-13  # of the terms of a certificate
cdef double FELT_PRICE = 1e-10  # of the largest: a smaller price or multiplier may be rounding
cdef double MATERIAL = 1e-9  # of the total error: lighter outcomes are not worth a second solve, unless tied


@cython.final
cdef class Design(Freezable):
    """The solver of one statement."""

    cdef Status solve(self, Monitor monitor) except RAISED:
        cdef Status status = RUNNING
        cdef Py_ssize_t keep = self.terms
        self.tol = monitor.tol
        with nogil:
            self.start()
        if self.risks.alternatives > FEW_ALTERNATIVES + ALTERNATIVES_PER_ROW * self.risks.rows:
            self.smoothed = new_smoothed_dual(self.risks, self.chance, self.multiplier)
            with nogil:
                status = self.smoothed.estimate(monitor)
            if status == LIMIT or status == INFEASIBLE and self.proves_infeasible(NULL):
                return status
            keep = first_release(self.smoothed.soft.doubtful, self.risks.rows)
        status = freeze_and_verify(self, keep, monitor)
        with nogil:
            if status == INFEASIBLE and not self.proves_infeasible(NULL):
                status = NUMERICAL
            elif status == OPTIMAL and not self.is_optimal(monitor):
                status = NUMERICAL
        return status

    cdef Statement optimal_face(self):
        """Minimize the total error over the optimal detectors; None if it is clear that none dominates T."""
        if self.prices_every_error():
            return None
        cdef Risks risks = self.risks
        cdef Statement face = risks.base.extended(0, 0, 0)
        cdef Py_ssize_t r, freedom = risks.levels - risks.n
        cdef bint is_tight
        face.barred = face.memory.flags(self.terms)
        with nogil:
            freedom += self.pricing.bar_costly(MATERIAL * risks.mean_error() / risks.n, face.barred)
        for r in range(risks.rows):
            is_tight = self.multiplier[r] * risks.row_unit[r] > FELT_PRICE * risks.objective_unit
            face.bound[r] -= self.slack(r) if is_tight else min(self.slack(r), 0.0)  # so T meets it exactly
            face.is_equality[r], face.start[r] = is_tight, 0.0
            freedom -= is_tight
        clear(risks.levels, face.cost)
        copy(risks.levels, risks.level_unit, face.known_unit)
        return with_total_error(face) if freedom > 0 else None

    cdef void start(self) noexcept nogil:
        """Multipliers that make each limit about as weighty as the objective, and their best detector."""
        cdef Py_ssize_t r, rows = self.risks.rows
        cdef bint has_limits = False
        copy(rows, self.risks.start, self.multiplier)
        self.pricing.take_best(self.chance)
        cdef double size = self.risks.magnitude(self.multiplier) or self.risks.objective_unit
        for r in range(rows):
            if self.multiplier[r] == 0.0 and not self.risks.is_equality[r]:
                self.multiplier[r], has_limits = size / (rows * self.risks.row_unit[r]), True
        if has_limits:
            self.pricing.take_best(self.chance)

    cdef int freeze(self, double* margin) except -1 nogil:
        cdef Py_ssize_t k
        cdef bint is_barred
        if self.smoothed is not None:
            return draw_decisions(self.smoothed.soft, self.smoothed.curvature.rivalry, margin)
        for k in range(self.terms):
            is_barred = self.risks.barred != NULL and self.risks.barred[k]
            margin[k] = INFINITY if is_barred or self.chance[k] else 1.0
        return 0

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        """Solve in the present detector's units, and again while the answer shows them to be far off.

        Units that are far too small can make a program seem infeasible, so that verdict is checked in large
        ones.
        """
        cdef Status status
        cdef bint was_generous = False
        self.release(released, count)
        self.risks.choose_units(False)
        for _ in range(MOST_RESCALINGS):
            status = self.solve_restricted(monitor)
            if status == OPTIMAL:
                if self.risks.choose_units(False) < UNIT_DRIFT:
                    return status
            elif status == LIMIT or was_generous:
                return status
            else:
                self.risks.choose_units(True)
                was_generous = True
        return NUMERICAL

    cdef void release(self, const Py_ssize_t* released, Py_ssize_t count) noexcept nogil:
        """With an outcome's first alternative, its frozen decision is released too."""
        cdef Py_ssize_t i, j, k, n = self.risks.n
        for j in range(self.released, count):
            self.is_released[released[j]], k = True, released[j] % n
            if not self.is_open[k]:
                self.is_open[k], self.open_outcomes[self.opened] = True, k
                self.opened += 1
                for i in range(self.risks.m):
                    self.is_released[i * n + k] |= self.chance[i * n + k] > 0.0
        self.released = count

    cdef Status solve_restricted(self, Monitor monitor) except RAISED:
        cdef Restricted restricted = new_restricted(self.risks, self.chance, self.opened, self.released)
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.opened):
                restricted.open(self.open_outcomes[k], self.is_released)
        return restricted.solve(self.multiplier, self.level, monitor)

    cdef int verify(self, double* margin) except -1 nogil:
        self.pricing.price(margin)
        self.rounds += 1
        cdef double enough = GOOD_ENOUGH * self.tol * self.risks.magnitude(self.multiplier)
        if self.rounds > 1 and self.pricing.excess <= enough:
            fill(self.terms, INFINITY, margin)
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        if self.proves_infeasible(margin):
            fill(self.terms, INFINITY, margin)
        return True

    cdef bint proves_infeasible(self, double* margin) noexcept nogil:
        """Whether the limits' multipliers alone price every detector above their bounds."""
        cdef Py_ssize_t r, rows = self.risks.rows
        for r in range(rows):
            if self.risks.start[r] > 0.0:
                self.multiplier[r] = 0.0
        self.pricing.price(margin)
        cdef double terms = fabs(self.pricing.least_total) + dot_abs(rows, self.multiplier, self.risks.bound)
        cdef double allowed = dot(rows, self.multiplier, self.risks.bound)
        return self.pricing.least_total > allowed + PROOF_ROUNDING * terms

    cdef bint is_optimal(self, Monitor monitor) noexcept nogil:
        """Check the rows and the duality gap on the whole problem, and report them."""
        cdef Py_ssize_t r
        cdef double violation, error = 0.0
        monitor.gap, monitor.primal_residual, monitor.dual_residual = self.pricing.excess, 0.0, 0.0
        for r in range(self.risks.rows):
            violation = fabs(self.slack(r)) if self.risks.is_equality[r] else -self.slack(r)
            monitor.gap += fabs(self.multiplier[r] * self.slack(r))
            monitor.primal_residual = max(monitor.primal_residual, violation)
            error = max(error, violation / self.risks.row_unit[r])
        # On an optimal face the gap only measures a tie-break, and prices of both signs cancel in it.
        cdef double size = max(self.risks.magnitude(self.multiplier), self.risks.objective_unit)
        return error <= self.tol and (self.risks.is_on_face or monitor.gap <= self.tol * size)

    cdef double slack(self, Py_ssize_t r) noexcept nogil:
        cdef Py_ssize_t levels = self.risks.levels
        cdef double from_levels = dot(levels, self.risks.coupling + r * levels, self.level)
        return self.risks.bound[r] - self.risks.risk[r] - from_levels

    cdef bint prices_every_error(self) noexcept nogil:
        """Whether there is one model, and each error costs more than the right decision."""
        cdef Py_ssize_t i, j, m = self.risks.m
        cdef const double* price = self.risks.prices
        if self.risks.sources > m:
            return False
        cdef double felt = FELT_PRICE * max_abs(2 * m * m, price)
        for i in range(m):
            for j in range(m):
                if i != j and price[i * m + j] - price[j * m + j] <= felt:
                    return False
        return True


cdef Design new_design(Statement statement, bint lenient):
    cdef Design self = Design.__new__(Design)
    cdef Risks risks = new_risks(statement, lenient)
    self.risks, self.terms, self.T = risks, risks.m * risks.n, empty((risks.m, risks.n))
    self.chance = write_doubles(self.T, self.terms)
    self.multiplier, self.level = risks.memory.doubles(risks.rows), risks.memory.doubles(risks.levels)
    self.is_released, self.is_open = risks.memory.flags(self.terms), risks.memory.flags(risks.n)
    self.open_outcomes = risks.memory.indices(risks.n)
    self.pricing = new_pricing(risks, self.chance, self.multiplier, self.is_released)
    return self


cdef Statement with_total_error(Statement face):
    """Add the worst case's off-diagonal entries to the objective. For one model, one row holds their sum."""
    cdef Py_ssize_t i, j, c, m = face.m, sources = face.sources, first = face.levels
    cdef Statement self
    cdef double* loss
    if sources == m:
        self = face.extended(1, m, 1)
        self.add_row(0.0, 1.0, first)
        for j in range(m):
            loss = self.add_part(j)
            fill(m, 1.0, loss)
            loss[j] = 0.0
    else:
        self = face.extended((m - 1) * sources, (m - 1) * sources, (m - 1) * m)
        for i in range(m):
            for c in range(sources):
                if (j := c % m) != i:
                    self.add_row(0.0, <double>m / sources, first + i * (m - 1) + j - (j > i))
                    self.add_part(c)[i] = 1.0
    fill(self.levels - first, 1.0, self.cost + first)
    return self


cdef Py_ssize_t first_release(double doubtful, Py_ssize_t rows) noexcept:
    return <Py_ssize_t>(
        LEAST_RELEASED + min(RELEASED_PER_DOUBT * doubtful, RELEASED_PER_IMBALANCE * sqrt(rows * doubtful))
    )
