"""A fit with smooth noise, from its start to its answer."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcmp

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RAISED, Status
from convexdet._core.fits.compressed cimport as_regressors
from convexdet._core.fits.coordinates cimport new_coordinate_model
from convexdet._core.fits.design cimport Design, new_design
from convexdet._core.fits.factored cimport FactoredModel, new_factored_model
from convexdet._core.fits.gathered cimport new_gathered_model
from convexdet._core.fits.hinges cimport Hinges, constraint_count, new_hinges
from convexdet._core.fits.methods cimport (
    COORDINATES,
    FACTORED,
    GATHERED,
    METHODS,
    Method,
    Traits,
    most_coordinate_work,
    suits,
)
from convexdet._core.fits.posterior cimport Model, Posterior, new_posterior
from convexdet._core.fits.sweep cimport Sweep, new_sweep
from convexdet._core.linalg.cholesky cimport solve_upper_transposed_block
from convexdet._core.linalg.matrix cimport Matrix
from convexdet._core.linalg.vectors cimport axpy, clear, copy, scale
from convexdet._core.terms.term cimport Parameter, Term, entry, parameter

import numpy as np

cdef object empty = np.empty

# Classes that barely separate take hundreds of steps under a weak prior, and any other route takes longer.
cdef int MOST_STEPS = 1000, MOST_POLISHING_STEPS = 30
# A sample has at least this many rows for each column and this many blocks, and at least this share of the
# data.
cdef Py_ssize_t SAMPLE_ROWS_PER_COLUMN = 60, SAMPLE_BLOCKS = 16, MOST_STRIDE = 32, LEAST_STRIDE = 4
cdef double SAMPLE_TOL = 3e-2  # about its own distance from the whole data's answer
# For labels and counts that distance, as a decrement, is about the columns times the stride. Past this share
# of the objective, as with rare outcomes, a larger sample follows.
cdef double NEAR = 0.05
cdef Py_ssize_t SAMPLE_GROWTH = 4
# Samples are enough for the Hessian of the first step, which is rough anyway.
cdef Py_ssize_t ROUGH_HESSIAN = 8
cdef int MOST_SAMPLE_STEPS = 20
cdef double COLD_DAMPING = 1.0, WARM_DAMPING = 1e-2
cdef double RETREAT = 0.1  # from a start outside the domain, the share of the way back that is tried first


@cython.final
cdef class SmoothFit:
    """minimize  sum_i noise_i(intercept + A[i] x - target[i]) + sum_j prior_j(x[j]) + hinges(x).

    Parameters
    ----------
    A : ndarray, csr_array or csc_array
    intercept : bool
    ones : ndarray or None
        The intercept's column, if it is not all ones.
    prior : Term or None
    hinges : tuple or None
        Kinks, bounds and constraints, as ``new_hinges`` takes them.
    mass : float
        The sum of the weights that the noise term holds.
    mode : float or ndarray
        The coefficients that the prior alone suggests.
    is_repeated : bool
        Whether it will be solved for many targets.

    An object serves one thread at a time. Solving again with the same quadratic noise keeps the factor.
    """

    cdef Matrix A
    cdef bint intercept, may_diverge
    cdef object ones, hinges, mode, target, counts, predictor
    cdef Term prior, noise
    cdef double mass
    cdef int most_steps
    cdef Traits traits
    cdef Design design
    cdef Sweep sweep
    cdef FactoredModel model  # None under the other methods
    cdef Posterior posterior
    cdef double* origin

    def __init__(
        self, A, bint intercept, ones, Term prior, hinges, double mass, mode=0.0, bint is_repeated=False
    ):
        self.A, self.intercept, self.ones = as_regressors(A), intercept, ones
        self.prior, self.hinges, self.mass, self.mode = prior, hinges, mass, mode
        self.traits = Traits(
            constraint_count(hinges), prior is not None, hinges is not None,
            hinges is not None and len(hinges[0]) > 0, prior is not None and prior.coupling != NULL,
            False, is_repeated, False,
        )

    def solve(
        self, Term noise, target, start, Term pilot, counts, bint may_diverge, Monitor monitor,
        bint polishes=False,
    ):
        """Returns the status, coef, the intercept, target less predictors, and the dependent columns.

        Those are None if the method does not find them. In place of NUMERICAL and INFEASIBLE, which prove
        nothing, it returns None. To polish an answer, only the last and surest method is tried.

        ``start`` is None, or the intercept (if any) and the coefficients; with a ``pilot``, a quadratic
        stand-in for the noise, the least point of that is tried first. Where ``counts`` are zero the
        predictor is kept from going negative. With ``may_diverge`` it ends UNBOUNDED as soon as it doubts
        that there is a minimizer.
        """
        cdef bint is_same = noise is self.noise
        cdef Status status
        cdef int method, first = GATHERED
        self.pose(noise, target, counts, may_diverge, MOST_POLISHING_STEPS if polishes else MOST_STEPS)
        if polishes:
            first = FACTORED if suits(FACTORED, self.A, self.traits) else COORDINATES
        for method in range(first, <int>METHODS):
            if suits(<Method>method, self.A, self.traits):
                status = self.attempt(<Method>method, is_same, start, pilot, monitor)
                if status != NUMERICAL and status != INFEASIBLE:
                    return self.answer(status)
        return None

    def solve_by_factor(self, Term noise, target, start, counts, Monitor monitor):
        """As ``solve``, for a fit so wide that it left the factor untried. None for any other."""
        cdef Traits traits = self.traits
        traits.is_last_resort = True
        if suits(FACTORED, self.A, self.traits) or not suits(FACTORED, self.A, traits):
            return None
        self.pose(noise, target, counts, False, MOST_STEPS)
        cdef Status status = self.attempt(FACTORED, False, start, None, monitor)
        return None if status == NUMERICAL or status == INFEASIBLE else self.answer(status)

    cdef int pose(self, Term noise, target, counts, bint may_diverge, int most_steps) except -1:
        self.noise, self.target, self.counts, self.may_diverge = noise, target, counts, may_diverge
        self.traits.is_quadratic = noise.is_quadratic and (self.prior is None or self.prior.is_quadratic)
        self.predictor, self.most_steps = empty(self.A.rows), most_steps
        return 0

    def dependent_places(self, Term noise, double leeway=0.0):
        """The columns, counted from the intercept, that depend on earlier ones under a quadratic noise."""
        cdef Py_ssize_t j
        cdef int careful
        self.noise, self.predictor = noise, empty(self.A.rows)
        for careful in range(leeway > 0.0, 2):
            self.assemble(FACTORED, careful)
            self.model.triangle.leeway = leeway
            with nogil:
                self.posterior.begin(0.0, True)
                self.model.factor()
            if not self.model.is_stale:
                return [j for j in range(self.design.width) if self.model.triangle.dependent[j]]
        return []

    def inverse_root(self, Term noise):
        """G such that G G' is the inverse of a quadratic's Hessian, and the rows of G that are dependent."""
        places = self.dependent_places(noise)
        cdef Py_ssize_t j, w = self.design.width
        if self.model.is_stale:
            return np.full((w, w), np.nan), []
        root = np.identity(w)
        cdef double* columns = write_doubles(root, w * w)
        solve_upper_transposed_block(w, w, self.model.triangle.R, w, columns, w)
        for j in range(w):
            self.design.shift_anchor(-1.0, columns + j * w)
        return root.T, places

    cdef Status attempt(self, Method method, bint is_same, start, Term pilot, Monitor monitor) except RAISED:
        cdef bint keeps_factor = (
            method == FACTORED and is_same and self.traits.is_quadratic and self.model is not None
            and not self.model.is_stale
        )
        if keeps_factor:
            self.design.target = read_doubles(self.target, self.A.rows)
            self.sweep.predictor = self.blank_predictor()
            self.model.forget()
        else:
            self.assemble(method, False)
        cdef Status status = self.run(start, pilot, not keeps_factor, monitor)
        cdef bint can_take_care = method == FACTORED and not (self.sweep.careful or self.traits.is_coupled)
        if status == NUMERICAL and can_take_care and self.posterior.total < INFINITY:
            if self.posterior.long_steps:
                start = new_array(self.given_coefficients(), self.design.width)
            self.assemble(method, True)
            status = self.run(start, None, True, monitor)
        return OPTIMAL if status == NUMERICAL and self.has_stalled_near_enough(monitor.tol) else status

    cdef tuple answer(self, Status status):
        cdef const double* x = self.given_coefficients()
        scale(self.A.rows, -1.0, self.sweep.predictor)
        coef = new_array(x + self.intercept, self.A.columns)
        return status, coef, x[0] if self.intercept else 0.0, self.predictor, self.dependent_columns()

    cdef double* blank_predictor(self) except NULL:
        cdef double* predictor = write_doubles(self.predictor, self.A.rows)
        clear(self.A.rows, predictor)
        return predictor

    cdef bint has_stalled_near_enough(self, double tol) noexcept:
        if self.counts is None and self.posterior.is_perfect_within(tol):
            return True  # but a term with a count of zero can be negative
        # Springs that hold back dependent coefficients make the decrement small far from the optimum too.
        if self.model is None or self.model.triangle.dependent_count and not self.model.pins_dependent:
            return False
        return self.posterior.has_stalled_within(tol)

    cdef int assemble(self, Method method, bint careful) except -1:
        cdef Arena memory = Arena.__new__(Arena)
        cdef const double* counts = NULL
        if self.counts is not None:
            counts = read_doubles(self.counts, self.A.rows)
        cdef bint has_gram = method == FACTORED
        self.design = new_design(self.A, self.intercept, self.ones, self.target, has_gram, memory)
        cdef bint is_free = self.prior is None and self.hinges is None
        if not (careful and is_free):  # offsets would swamp a prior, and stiffen the springs of hinges
            self.design.choose_centers(is_free and has_gram)
        cdef Hinges hinges = new_hinges(self.hinges, self.intercept, self.design.width, memory)
        cdef Model model
        self.sweep = new_sweep(self.design, self.noise, careful, has_gram, self.blank_predictor())
        self.model = None
        if method == GATHERED:
            model = new_gathered_model(self.sweep, hinges, counts != NULL)
        elif method == COORDINATES:
            most_work = most_coordinate_work(self.A, self.traits)
            model = new_coordinate_model(self.sweep, hinges, counts != NULL, most_work)
        else:
            model = self.model = new_factored_model(self.sweep, hinges, counts, self.prior)
        self.posterior = new_posterior(model, self.prior, self.mass)
        self.origin = memory.doubles(self.design.width)
        return 0

    cdef Status run(self, object start, Term pilot, bint renew, Monitor monitor) except RAISED:
        """Improve the start on a sample of the rows, and then solve."""
        cdef Py_ssize_t w = self.design.width
        cdef double damping
        self.place_origin(start)
        copy(w, self.origin, self.posterior.point)
        if not (self.sweep.careful or self.model is None or self.posterior.is_quadratic()):
            self.sweep.stride = sample_stride(self.sweep)
        with nogil:
            self.posterior.may_diverge = False
            damping = WARM_DAMPING if self.warm_up(pilot, monitor) else COLD_DAMPING
            self.sweep.stride, self.posterior.may_diverge = 1, self.may_diverge
            if not self.enter_domain(damping, renew):
                return NUMERICAL
            return self.posterior.run(monitor, monitor.tol, self.most_steps)

    cdef int place_origin(self, object start) except -1:
        cdef Py_ssize_t j, anchor = self.design.anchor
        cdef Parameter mode = parameter(self.mode, self.A.columns)
        if start is None:
            self.origin[0] = 0.0
            for j in range(self.A.columns):
                self.origin[self.intercept + j] = entry(mode, j)
            self.posterior.model.hinges.enter_bounds(self.origin)
        else:
            copy(self.design.width, read_doubles(start, self.design.width), self.origin)
        self.design.shift_anchor(1.0, self.origin)
        if anchor >= 0 and self.origin[anchor] == 0.0:
            self.origin[anchor] = self.design.typical_level()
        return 0

    cdef bint warm_up(self, Term pilot, Monitor monitor) except -1 nogil:
        """Solve on growing samples, until one is informative. Say whether that gave a start."""
        cdef Py_ssize_t w = self.design.width
        cdef bint is_warm = False
        while True:
            if pilot is not None and not is_warm:
                self.rehearse(pilot, 1, COLD_DAMPING, monitor)
            if self.sweep.stride == 1:
                return is_warm
            is_warm = OPTIMAL == self.rehearse(
                self.noise, MOST_SAMPLE_STEPS, WARM_DAMPING if is_warm else COLD_DAMPING, monitor
            )
            if not is_warm:  # the sample may be separated
                copy(w, self.origin, self.posterior.point)
            elif self.design.target != NULL or w * self.sweep.stride <= NEAR * self.posterior.total:
                if not self.model.triangle.dependent_count:
                    self.sweep.gram_stride = max(self.sweep.stride // ROUGH_HESSIAN, 1)
                return True
            self.sweep.stride = max(self.sweep.stride // SAMPLE_GROWTH, 1)

    cdef Status rehearse(self, Term term, int steps, double damping, Monitor monitor) except RAISED nogil:
        """Take some steps that only serve as a start."""
        cdef Status status = NUMERICAL
        with gil:
            self.sweep.term = term
        if self.enter_domain(damping, True):
            status = self.posterior.run(monitor, SAMPLE_TOL, steps)
        with gil:
            self.sweep.term = self.noise
        return status

    cdef bint enter_domain(self, double damping, bint renew) except -1 nogil:
        """Begin at the point or, if that is outside the domain, nearer to the start that was given."""
        cdef Py_ssize_t w = self.design.width
        cdef double retreat = RETREAT
        if renew and self.model is not None:
            self.model.is_stale = True
        while not self.posterior.begin(damping, renew):
            if retreat == 0.0 or memcmp(self.origin, self.posterior.point, w * sizeof(double)) == 0:
                return False
            scale(w, 1.0 - retreat, self.posterior.point)
            axpy(w, retreat, self.origin, self.posterior.point)
            retreat = 0.0 if retreat == 1.0 else min(3.0 * retreat, 1.0)
        return True

    cdef const double* given_coefficients(self) noexcept:
        """The point, for the columns as they were given."""
        cdef Py_ssize_t j, w = self.design.width
        cdef double* x = self.posterior.work
        for j in range(w):
            x[j] = self.posterior.point[j]
            if self.model is not None and self.model.pins_dependent and self.model.triangle.dependent[j]:
                # Under other curvatures another column may have been held, while this one moved.
                if (self.model.norm[j] * (x[j] - self.origin[j])) ** 2 <= self.posterior.noise:
                    x[j] = self.origin[j]
        self.design.shift_anchor(-1.0, x)
        return x

    cdef tuple dependent_columns(self):
        cdef Py_ssize_t j
        if self.model is None:
            return None
        if self.model.triangle.dependent_count == 0:
            return ()
        if self.traits.has_hinges and not self.traits.is_quadratic and self.sweep.careful:
            return None  # bounds may hold rows where their curvature has vanished, and hidden them
        return tuple([j for j in range(self.A.columns) if self.model.triangle.dependent[self.intercept + j]])


cdef Py_ssize_t sample_stride(Sweep sweep) noexcept:
    cdef Py_ssize_t stride = min(
        sweep.design.rows // (SAMPLE_ROWS_PER_COLUMN * max(sweep.design.width, 1)),
        sweep.blocks // SAMPLE_BLOCKS, MOST_STRIDE,
    )
    while stride & (stride - 1):  # a power of two, so that a larger sample holds a smaller one
        stride &= stride - 1
    return stride if stride >= LEAST_STRIDE else 1
