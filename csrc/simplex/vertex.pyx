"""The state that the primal method, the dual method and crossover share, and the steps common to them."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport LIMIT, NUMERICAL, RUNNING
from convexdet._core.linalg.matrix cimport DenseMatrix, SparseMatrix
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport clear, copy, dot, dot_abs, fill, max_abs
from convexdet._core.simplex.dense cimport new_dense_basis
from convexdet._core.simplex.sparse cimport new_sparse_basis
from convexdet._core.simplex.vector cimport (
    Index,
    Keys,
    allocate_vector,
    at,
    from_bits,
    key_owner,
    padded,
    to_bits,
)

cdef double ROUNDING = 16 * DBL_EPSILON  # of a sum, relative to its terms
cdef double SINGULAR = 1e-12  # a pivot of a factorization that is this small is rounding
cdef double LEAST_PIVOT = 1e-9  # smaller tableau entries are passed over while there is any other choice
cdef double LAST_RESORT_PIVOT = 1e-12  # relative to the largest entry, before a verdict of no optimum
cdef double REFINED = 1e-2  # a correction under this share of the tolerance needs no successor
cdef double NOISE_MARGIN = 4.0  # one correction is only a sample of the noise
cdef double DEVEX_RESET = 1e8  # Devex weights only grow; past this they say little about the edges

cdef double SWEPT_WORK = 1.0, LISTED_WORK = 4.0  # of a pivot, for each entry of its row and column

cdef enum:
    KEY_BLOCK = 256
    STALE = -1
    CLOCKED_WORK = 2000  # pivots that take less do not each look at the clock, which would slow them
    CLOCK_INTERVAL = 32
    REVIEW_INTERVAL = 256  # pivots between forecasts of the work that is left,
    REVIEWS = 16  # or this fraction of the rows, so that each interval holds its share of new factors
    MOST_REFINEMENTS = 3
    FEW_UPDATES = 8  # fresh factors are needed sooner only if rounding has caused a setback
    MOST_SETBACKS = 60
    STALL = 8  # degenerate pivots, net of the others, that call for a perturbation
    PATIENCE = 100  # and the further ones that call for another


@cython.final
cdef class Vertex:
    """A basis with its primal and dual values.

    A nonbasic variable has no status beyond its value: it can rise if it is under its upper bound, and fall
    if it is over its lower one. So free, fixed and boxed variables need no cases of their own.
    """

    cdef void read_costs(self) noexcept nogil:
        copy(self.columns, self.program.cost, self.cost)
        clear(self.size - self.columns, self.cost + self.columns)
        self.costs_moved = False

    cdef void read_bounds(self) noexcept nogil:
        copy(self.size, self.program.lower, self.lower)
        copy(self.size, self.program.upper, self.upper)
        self.bounds_moved = False

    cdef void rest_nonbasic(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.size):
            if not self.basis.is_basic[j] and self.lower[j] != self.value[j] != self.upper[j]:
                self.value[j] = resting_place(self.value[j], self.lower[j], self.upper[j])

    cdef int factor(self) except -1 nogil:
        """Factor afresh. Variables that a singular basis loses go to a bound."""
        self.factorizations += 1
        if self.basis.factor(SINGULAR):
            self.repairs += 1
            self.has_dual_edges = False
            self.rest_nonbasic()
        return 0

    cdef int refactor(self, bint lenient) except -1 nogil:
        self.setbacks += self.basis.updates < FEW_UPDATES
        self.factor()
        self.compute_values()
        self.compute_duals()
        self.refine(lenient)
        return 0

    cdef void compute_values(self) noexcept nogil:
        self.basis.clear_basic(self.value)
        self.basis.settle(self.value)

    cdef void compute_duals(self) noexcept nogil:
        copy(self.size, self.cost, self.dual)
        self.basis.price(self.dual)

    cdef void refine(self, bint lenient) noexcept nogil:
        """Improve what the last two computed; the basic duals are their residuals until then.

        With ``lenient``, a variable is forgiven an infeasibility that refinement shows to be its own noise.
        """
        cdef double* before = self.ratio
        for _ in range(MOST_REFINEMENTS):
            copy(self.size if lenient else 0, self.value, before)
            self.primal_noise = self.basis.settle(self.value)
            if self.primal_noise <= REFINED * self.primal_tol:
                break
        if lenient and self.primal_noise > REFINED * self.primal_tol:
            forgive_values(self, before)
        for _ in range(MOST_REFINEMENTS):
            copy(self.size if lenient else 0, self.dual, before)
            self.dual_noise = self.basis.price(self.dual)
            if self.dual_noise <= REFINED * self.dual_tol:
                break
        self.basis.clear_basic(self.dual)
        if lenient and self.dual_noise > REFINED * self.dual_tol:
            forgive_duals(self, before)

    cdef double primal_infeasibility(self) noexcept nogil:
        cdef double worst
        largest_violation(self.length, self.value, self.lower, self.upper, &worst)
        return worst

    cdef double dual_infeasibility(self) noexcept nogil:
        cdef double worst
        largest_gain(self.length, self.dual, self.value, self.lower, self.upper, &worst)
        return worst

    cdef void rekeyed(self, Py_ssize_t count, const int* index) noexcept nogil:
        """Note that these variables have new keys; NULL stands for all."""
        cdef Py_ssize_t k, blocks = key_blocks(self.length)
        if index == NULL or count >= 4 * blocks:
            for k in range(blocks):
                self.block_key[k] = STALE
        else:
            for k in range(count):
                self.block_key[index[k] // KEY_BLOCK] = STALE

    cdef Py_ssize_t best_candidate(self) noexcept nogil:
        cdef int64_t best
        largest_key(self.length, self.key, self.block_key, &best)
        return key_owner(best)

    cdef Status begin_pivot(self, Monitor monitor) except RAISED nogil:
        self.pivots += 1
        self.basis.work += vector_work(&self.row) + vector_work(&self.column)
        if self.pivots > self.max_pivots or self.basis.work > self.max_work or is_hopeless(self):
            return NUMERICAL
        if monitor.observed:
            monitor.objective = self.program.shown_objective(
                self.value, self.program.offset + dot(self.columns, self.program.cost, self.value)
            )
            monitor.gap = 0.0
            monitor.primal_residual = self.primal_infeasibility()
            monitor.dual_residual = self.dual_infeasibility()
        elif self.pivots % CLOCK_INTERVAL != 1 and self.basis.work < CLOCKED_WORK * self.pivots:
            return LIMIT if monitor.count() else RUNNING
        return LIMIT if monitor.step() else RUNNING

    cdef double least_pivot(self, const Vector* entries, bint last_resort) noexcept nogil:
        if last_resort and self.repairs == 0:  # a repair shows that tiny pivots here are rounding
            return smaller(LEAST_PIVOT, LAST_RESORT_PIVOT * max_abs(self.length, entries.value))
        return LEAST_PIVOT

    cdef double pivot_error(self, Py_ssize_t entering, Py_ssize_t leaving) noexcept nogil:
        """The relative difference between the pivot as the row has it and as the column has it."""
        cdef double in_row = self.row.value[entering], in_column = self.column.value[leaving]
        return fabs(in_row - in_column) / larger(fabs(in_row), fabs(in_column))

    cdef double rounding_of(self, const double* y, const double* x) noexcept nogil:
        """How far rounding, of the data too, can move y' A x."""
        self.program.A.multiply_abs(x, self.ratio)
        return ROUNDING * dot_abs(self.size - self.columns, y, self.ratio)

    cdef void move(self, Py_ssize_t entering, double step) noexcept nogil:
        """Go along the edge in ``column``."""
        add_multiple(step, &self.column, self.value)
        self.value[entering] += step

    cdef void pivot_duals(self, Py_ssize_t entering, Py_ssize_t leaving) noexcept nogil:
        """Go along the dual edge in ``row`` until the entering variable's reduced cost is zero."""
        cdef double step = self.dual[entering] / self.row.value[entering]
        add_multiple(-step, &self.row, self.dual)
        self.dual[entering] = 0.0
        self.dual[leaving] += step

    cdef void update_devex(self, const Vector* entries, Py_ssize_t old, Py_ssize_t new) noexcept nogil:
        """Harris's estimates of the edges, when ``new`` takes the place of ``old`` among the candidates."""
        cdef double weight = self.weight[old] / (entries.value[old] * entries.value[old])
        if self.weight[old] > DEVEX_RESET:
            fill(self.length, 1.0, self.weight)
        else:
            raise_weights(entries.count, entries.index, entries.value, weight, self.weight)
            self.weight[new] = larger(weight, 1.0)

    cdef bint is_stalled(self, bint degenerate) noexcept nogil:
        """Count a pivot, and say whether it is time to perturb."""
        self.stalls += 1 if degenerate else -(self.stalls > 0)
        if self.stalls < STALL:
            return False
        self.stalls = -PATIENCE
        return True

    cdef double nudge(self, double size) noexcept nogil:
        """A positive perturbation for a number of this size, from a fixed pseudo-random sequence."""
        self.seed = self.seed * 6364136223846793005ULL + 1442695040888963407ULL
        return self.perturbation * (1.0 + fabs(size)) * (1.0 + (self.seed >> 40) / 16777216.0)


cdef Vertex new_vertex(Program program):
    cdef Vertex vertex = Vertex.__new__(Vertex)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t length = padded(program.size)
    vertex.memory, vertex.program = memory, program
    vertex.columns, vertex.size, vertex.length = program.columns, program.size, length
    if isinstance(program.A, DenseMatrix):
        vertex.basis = new_dense_basis(<DenseMatrix>program.A, memory)
    else:
        vertex.basis = new_sparse_basis(<SparseMatrix?>program.A, memory)
    vertex.basis.is_basic, vertex.basis.length = memory.flags(length), length
    vertex.cost, vertex.weight = memory.doubles(length), memory.doubles(length)
    vertex.lower, vertex.upper = memory.doubles(length), memory.doubles(length)
    vertex.value, vertex.dual = memory.doubles(length), memory.doubles(length)
    vertex.ratio, vertex.drop = memory.doubles(length), memory.doubles(length)
    vertex.key = <int64_t*>memory.allocate(length, sizeof(int64_t))
    vertex.block_key = <int64_t*>memory.allocate(key_blocks(length), sizeof(int64_t))
    vertex.marks = <uint64_t*>memory.allocate(length // 64 + 1, sizeof(uint64_t))
    vertex.breakpoints = <Breakpoint*>memory.allocate(program.columns + 1, sizeof(Breakpoint))
    allocate_vector(&vertex.column, memory, length)
    allocate_vector(&vertex.row, memory, length)
    allocate_vector(&vertex.flips, memory, length)
    allocate_vector(&vertex.response, memory, length)
    return vertex


cdef void forgive_values(Vertex v, const double* before) noexcept nogil:
    cdef Py_ssize_t j
    cdef double violation
    for j in range(v.size):
        violation = larger(v.lower[j] - v.value[j], v.value[j] - v.upper[j])
        if v.primal_tol < violation <= NOISE_MARGIN * fabs(v.value[j] - before[j]):
            widen_bounds(v, j)
            v.bounds_moved = True


cdef void forgive_duals(Vertex v, const double* before) noexcept nogil:
    cdef Py_ssize_t j
    cdef double rate
    for j in range(v.size):
        rate = gain(v.dual[j], v.value[j], v.lower[j], v.upper[j])
        if v.dual_tol < rate <= NOISE_MARGIN * fabs(v.dual[j] - before[j]):
            shift_cost(v, j, 0.0)


cdef inline Py_ssize_t key_blocks(Py_ssize_t length) noexcept nogil:
    return (length + KEY_BLOCK - 1) // KEY_BLOCK


cdef inline double vector_work(const Vector* vector) noexcept nogil:
    return vector.count * (SWEPT_WORK if vector.index == NULL else LISTED_WORK)


cdef bint is_hopeless(Vertex v) noexcept nogil:
    """Whether rounding keeps undoing the pivots, or they will overrun a budget, with one per candidate."""
    cdef Py_ssize_t j, candidates = 0
    if v.setbacks + v.repairs > MOST_SETBACKS or 0 < v.max_kernel < v.basis.order:
        return True
    cdef Py_ssize_t interval = max(REVIEW_INTERVAL, (v.size - v.columns) // REVIEWS)
    if v.pivots == 1:
        v.reviewed_work = v.basis.work  # the first factors say nothing of the pivots' rate
    if v.max_work == INFINITY or v.pivots % interval != 0:
        return False
    for j in range(v.size):
        candidates += key_owner(v.key[j]) >= 0
    cdef double rate = (v.basis.work - v.reviewed_work) / interval
    v.reviewed_work = v.basis.work
    return v.basis.work + rate * min(candidates, v.size - v.columns) > v.max_work


cdef void add_multiple(double factor, const Vector* vector, double* target) noexcept nogil:
    add_entries(vector.count, vector.index, factor, vector.value, target)


cdef vectorized add_entries(
    Py_ssize_t count, Index index, double factor, Source x, Target y
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        y[at(index, k)] += factor * x[at(index, k)]


cdef vectorized raise_weights(
    Py_ssize_t count, Index index, Source entry, double factor, Target weight
) noexcept nogil:
    cdef Py_ssize_t j, k
    for k in range(count):
        j = at(index, k)
        weight[j] = larger(weight[j], factor * entry[j] * entry[j])


cdef vectorized largest_key(Py_ssize_t size, Keys key, Keys block_key, int64_t* out) noexcept nogil:
    cdef Py_ssize_t block, j
    cdef int64_t in_block, best = 0
    for block in range(key_blocks(size)):
        in_block = block_key[block]
        if in_block == STALE:
            for j in range(block * KEY_BLOCK, min(size, (block + 1) * KEY_BLOCK)):
                in_block = max(in_block, key[j])
            block_key[block] = in_block
        best = max(best, in_block)
    out[0] = best


cdef vectorized largest_violation(
    Py_ssize_t size, Source value, Source lower, Source upper, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    cdef int64_t worst = 0
    for j in range(size):
        worst = max(worst, to_bits(larger(lower[j] - value[j], value[j] - upper[j])))
    out[0] = from_bits(worst)


cdef vectorized largest_gain(
    Py_ssize_t size, Source dual, Source value, Source lower, Source upper, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    cdef int64_t worst = 0
    for j in range(size):
        worst = max(worst, to_bits(gain(dual[j], value[j], lower[j], upper[j])))
    out[0] = from_bits(worst)
