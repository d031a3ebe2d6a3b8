"""The passes over all rows of a tall fit, as sweeps of its design."""

cimport cython
from libc.math cimport sqrt

from convexdet._core.fits.design cimport Block, Design
from convexdet._core.fits.sweep cimport GRADIENT, new_sweep
from convexdet._core.linalg.blas cimport gemv
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport clear, multiply_entries
from convexdet._core.polyhedral.problem cimport Hinge, right_share, slope_at
from convexdet._core.terms.term cimport Term

cdef double MOST_LEVERAGE = 1e100  # times the mean; it stands for any that has overflowed


@cython.final
cdef class Passes:
    def __init__(self, HingeProblem problem):
        cdef Py_ssize_t rows = problem.design.rows
        self.problem = problem
        self.sweep = new_sweep(problem.design, FrozenSlopes(problem), False, False, problem.residual)
        problem.frozen_residual, problem.reach = problem.memory.doubles(rows), problem.memory.doubles(rows)
        problem.frozen_sum = self.sweep.gradient

    cdef int update_residuals(self) except -1 nogil:
        self.sweep.predict(self.problem.coef, self.problem.residual)
        subtract_from(self.problem.design.rows, self.problem.y, self.problem.residual)
        return 0

    cdef int freeze_slopes(self) except -1 nogil:
        """Set ``frozen_residual`` and ``frozen_sum`` from the estimate and ``width``."""
        return self.sweep.evaluate(self.problem.coef, GRADIENT)

    cdef int measure_reach(self, const double* spread) except -1:
        """About the root of each row's relative leverage, if the columns have this ``spread``."""
        cdef Design design = self.problem.design
        cdef Sweep sweep = new_sweep(SquaredDesign(design), self.sweep.term, False, False, NULL)
        cdef double* weight = design.memory.doubles(design.width)
        cdef Py_ssize_t j
        for j in range(design.lead, design.width):
            weight[j] = 1.0 / (design.A.columns * spread[j] ** 2) if spread[j] else 0.0
        with nogil:
            sweep.predict(weight, self.problem.reach)
            finish_reach(design.rows, MOST_LEVERAGE, self.problem.reach)
        return 0


@cython.final
cdef class FrozenSlopes(Term):
    """Gives the sweep each row's frozen slope in its residual, and records that residual."""

    cdef HingeProblem problem

    def __init__(self, HingeProblem problem):
        self.problem, self.is_quadratic = problem, True

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        cdef Py_ssize_t h
        clear(size, slope)
        for h in range(self.problem.hinge_count):
            add_slopes(
                size, self.problem.hinges[h], point, self.problem.width, self.problem.reach + first,
                self.problem.frozen_residual + first, slope,
            )
        if self.problem.weights != NULL:
            multiply_entries(size, self.problem.weights + first, slope, slope)
        return 0


@cython.final
cdef class SquaredDesign(Design):
    """The squares of another design's centred entries."""

    cdef Design inner

    def __init__(self, Design inner):
        self.inner, self.memory, self.rows, self.width = inner, inner.memory, inner.rows, inner.width
        self.pitch, self.row_length, self.anchor, self.loads_rows = inner.pitch, inner.width, -1, True

    cdef void prefetch(self, Block block, int third) noexcept nogil:
        self.inner.prefetch(block, third)

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        self.inner.load(block)
        square(block.count * self.pitch, block.entries)
        gemv(block.count, self.width, 1.0, block.entries, self.pitch, rest, out)


cdef vectorized add_slopes(
    Py_ssize_t count, Hinge hinge, Source point, double width, Source reach, Target residual, Target slope
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        residual[i] = -point[i]
        slope[i] += slope_at(hinge, right_share(hinge, residual[i], width * reach[i]))


cdef vectorized subtract_from(Py_ssize_t size, Source y, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] = y[i] - x[i]


cdef vectorized square(Py_ssize_t size, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] *= x[i]


cdef vectorized finish_reach(Py_ssize_t count, double most, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        x[i] = sqrt(larger(smaller(x[i], most), 1.0))  # also where the squares have overflowed to NaN
