"""The Hessian of the smoothed dual, from a sample of its terms.

    H = sum_k sum_(i > j) T_ik T_jk d d' / (tau w_k),    d = line_ik - line_jk

A line's size is about w_k, so a term weighs about w_k T_ik T_jk. Their sum over the outcomes is the pair's
*rivalry*. Each pair has a sample of its own, since one of little rivalry may be all that curves some
direction.
"""

cimport cython
from libc.math cimport INFINITY, sqrt

from convexdet._core.detectors.lottery cimport spread
from convexdet._core.detectors.risks cimport BATCH, batch_size, batches
from convexdet._core.linalg.blas cimport gemm, gemv
from convexdet._core.linalg.vectors cimport axpy, clear, dot, multiply_entries, scale

# A sample of this size leaves H within about a third of the truth, which is near enough for a rough
# centering.
cdef double TERMS_PER_ROW = 8.0, EXTRA_TERMS = 100.0, LEAST_TERMS_PER_PAIR = 4.0

cdef enum:
    LINES = 128  # added to the Hessian as one product


@cython.final
cdef class Curvature:
    cdef void estimate(self, double negligible, double* hessian) noexcept nogil:
        """Set the rivalries, and the upper triangle of H without the pairs of ``negligible`` rivalry."""
        cdef Py_ssize_t batch, first, size, i, j, n = self.risks.n, m = self.risks.m
        measure_rivalry(self)
        plan_draws(self, negligible)
        clear(self.risks.rows * self.risks.rows, hessian)
        for batch in range(batches(n)):
            first, size = batch * BATCH, batch_size(n, batch)
            for i in range(1, m):
                multiply_entries(size, self.soft.width + first, self.soft.T + i * n + first, self.weighted)
                for j in range(i):
                    draw_terms(self, i, j, first, size, hessian)
        add_lines(self, hessian)


cdef Curvature new_curvature(SoftDetector soft):
    cdef Risks risks = soft.risks
    cdef Curvature self = Curvature.__new__(Curvature)
    self.risks, self.soft, self.rivalry = risks, soft, risks.memory.doubles(risks.m * risks.m)
    self.draws = <Draw*>risks.memory.allocate(risks.m * risks.m, sizeof(Draw))
    self.weighted, self.other_line = risks.memory.doubles(BATCH), risks.memory.doubles(risks.rows)
    self.lines, self.line_weight = risks.memory.doubles(LINES * risks.rows), risks.memory.doubles(LINES)
    return self


cdef void measure_rivalry(Curvature self) noexcept nogil:
    cdef Py_ssize_t batch, first, size, i, n = self.risks.n, m = self.risks.m
    clear(m * m, self.rivalry)
    for batch in range(batches(n)):
        first, size = batch * BATCH, batch_size(n, batch)
        for i in range(1, m):
            multiply_entries(size, self.soft.width + first, self.soft.T + i * n + first, self.weighted)
            gemv(i, size, 1.0, self.soft.T + first, n, self.weighted, self.rivalry + i * m)


cdef void plan_draws(Curvature self, double negligible) noexcept nogil:
    """Share the sample among the pairs by the roots of their rivalries."""
    cdef Py_ssize_t pair, m = self.risks.m
    cdef double rivalry, terms, roots = 0.0, sample = TERMS_PER_ROW * self.risks.rows + EXTRA_TERMS
    cdef double least = min(LEAST_TERMS_PER_PAIR, 2.0 * sample / (m * m))
    for pair in range(m * m):
        roots += sqrt(self.rivalry[pair])
    for pair in range(m * m):
        rivalry = self.rivalry[pair]
        terms = least + sample * sqrt(rivalry) / roots
        self.draws[pair].stride = rivalry / terms if rivalry > negligible else INFINITY
        self.draws[pair].credit = spread(<unsigned int>pair + 1) * self.draws[pair].stride


cdef void draw_terms(
    Curvature self, Py_ssize_t i, Py_ssize_t j, Py_ssize_t first, Py_ssize_t size, double* hessian
) noexcept nogil:
    """Take a term each time that the running sum of their weights has passed another stride."""
    cdef Draw* draw = &self.draws[i * self.risks.m + j]
    cdef const double* rival = self.soft.T + j * self.risks.n + first
    cdef double stride = draw.stride, credit = draw.credit, weight
    cdef Py_ssize_t k
    if stride == INFINITY:
        return
    draw.credit += dot(size, self.weighted, rival)
    if draw.credit < stride:
        return
    for k in range(size):
        weight = self.weighted[k] * rival[k]
        credit += min(weight, stride)
        if credit >= stride:
            credit -= stride
            add_term(self, i, j, first + k, max(weight, stride) / self.soft.tau, hessian)
    draw.credit = credit


cdef void add_term(
    Curvature self, Py_ssize_t i, Py_ssize_t j, Py_ssize_t outcome, double weight, double* hessian
) noexcept nogil:
    cdef double* line = self.lines + self.count * self.risks.rows
    self.risks.line(i, outcome, line)
    self.risks.line(j, outcome, self.other_line)
    axpy(self.risks.rows, -1.0, self.other_line, line)
    scale(self.risks.rows, 1.0 / self.soft.width[outcome], line)
    self.line_weight[self.count] = weight
    self.count += 1
    if self.count == LINES:
        add_lines(self, hessian)


cdef void add_lines(Curvature self, double* hessian) noexcept nogil:
    cdef Py_ssize_t k = self.risks.rows
    gemm(True, False, k, k, self.count, 1.0, self.lines, k, self.line_weight, self.lines, k, hessian, k, True)
    self.count = 0
