"""The normal matrix N = diag(own) + the sum of weight a a' over the lines a of a sparse matrix, unformed.

Its preconditioner is a *thinned* copy. As the interior-point loop nears a vertex, the weights part into
large and small, and a basis's worth of lines carries nearly all of N. The copy keeps those lines, less the
entries that a node's diagonal outweighs, and adds the squares of everything else to the diagonal. Its factor
is a small part of N's.
"""

cimport cython

from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.matrix cimport allocate_sparse, transpose_lines
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.vectors cimport axpy, clear, copy, multiply_entries
from convexdet._core.sparse.plan cimport Plan

cdef double LIFT = 1e-15  # of the diagonal: rounding in the products hides any smaller eigenvalue
# An order that takes the nodes first divides by their lumped diagonal, so that is at least this share of N's.
cdef double LEAST_PIVOT = 1e-11
cdef double CHIEF_SHARE = 0.15  # of a node's diagonal: a line that supplies it is kept, however light
cdef double PRODUCT_ENTRY_COST = 3.0, STEP_LINE_COST = 4.0  # in the units of a plan's costs
cdef double THINNING_ENTRY_COST = 10.0, ANALYSIS_EDGE_COST = 60.0
cdef double FLOPS_PER_ENTRY = 32.0  # what a dense kernel does in the time of one entry of a product

cdef enum:
    PARTS = 4  # of the lines, each with a sum of its own, so that any number of threads gives one result

cdef struct Product:
    const Lines* lines
    const double* weight
    const double* x
    double* parts
    Py_ssize_t size


@cython.final
cdef class NormalMatrix:
    cdef void load(self, const double* line_diagonal, const double* node_diagonal) noexcept nogil:
        """The weights are the inverses of ``line_diagonal``."""
        cdef Py_ssize_t line
        clear(self.size, self.diagonal)
        for line in range(self.lines.count):
            self.weight[line] = 1.0 / line_diagonal[line]
            add_squares(self.lines, line, self.weight[line], self.diagonal)
        copy(self.size, node_diagonal, self.own)
        axpy(self.size, LIFT, self.diagonal, self.own)
        axpy(self.size, 1.0, self.own, self.diagonal)

    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        cdef Product product = Product(self.lines, self.weight, x, self.parts, self.size)
        cdef int part
        parallel_for(multiply_part, &product, PARTS, FLOPS_PER_ENTRY * self.lines.start[self.lines.count])
        multiply_entries(self.size, self.own, x, out)
        for part in range(PARTS):
            axpy(self.size, 1.0, self.parts + part * self.size, out)

    cdef int thin(self, double breadth, double prominence, bint careful, double budget) except -1:
        """Factor a copy with the heaviest of the lines and the nodes' own terms: ``breadth`` >= 1 to a node.

        An entry stays if its weighted square is over ``prominence`` times what the others leave on its node.
        ``careful`` takes the lines first, which may cost more and needs no least pivot. If the build would
        cost more than the ``budget``, the diagonal serves.
        """
        self.factors, self.kept, self.step_cost = None, 0, product_cost(self)
        cdef Arena scratch = Arena.__new__(Arena)
        cdef double* lumped = scratch.doubles(self.size)
        cdef int* heavy = scratch.ints(self.lines.count)
        cdef Py_ssize_t k, count = split_lines(self, breadth * self.size, heavy, lumped)
        cdef SparseMatrix thinned = prominent_entries(self, heavy, count, prominence, lumped)
        cdef Plan plan = Plan(thinned, single_use=True, columns_first=careful)
        self.build_cost = (
            plan.factor_cost + ANALYSIS_EDGE_COST * (plan.rest.start[plan.rest.size] + plan.graph.size)
            + THINNING_ENTRY_COST * self.lines.start[self.lines.count]
        )
        if self.build_cost > budget:
            return 0
        cdef double least = LEAST_PIVOT if plan.opening.first > 0 else 0.0
        self.factors, self.kept = SparseFactor(plan.tree, thinned.columns), thinned.columns
        self.step_cost += plan.solve_cost
        for k in range(self.kept):
            self.work[k] = 1.0 / self.weight[heavy[k]]
        for k in range(self.size):
            self.work[self.kept + k] = max(lumped[k], least * self.diagonal[k])
        with nogil:
            self.factors.factor(self.work)
        return 0

    cdef const double* precondition(self, const double* residual) noexcept nogil:
        """The result lasts until the next call."""
        cdef Py_ssize_t node
        if self.factors is None:
            for node in range(self.size):
                self.work[node] = residual[node] / self.diagonal[node]
        else:
            clear(self.kept + self.size, self.work)
            axpy(self.size, -1.0, residual, self.work + self.kept)
            self.factors.solve(self.work)
        return self.work + self.kept


cdef NormalMatrix normal_matrix(const Lines* lines, Py_ssize_t size):
    """The ``lines`` are borrowed, and their entries lie on ``size`` nodes."""
    cdef NormalMatrix matrix = NormalMatrix.__new__(NormalMatrix)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t line, k
    matrix.memory, matrix.lines, matrix.size = memory, lines, size
    matrix.weight, matrix.peak = memory.doubles(lines.count), memory.doubles(lines.count)
    matrix.own, matrix.diagonal = memory.doubles(size), memory.doubles(size)
    matrix.parts, matrix.work = memory.doubles(PARTS * size), memory.doubles(lines.count + size)
    for line in range(lines.count):
        for k in range(lines.start[line], lines.start[line + 1]):
            matrix.peak[line] = max(matrix.peak[line], lines.value[k] * lines.value[k])
    matrix.step_cost = product_cost(matrix)
    return matrix


cdef inline double product_cost(NormalMatrix matrix) noexcept:
    cdef Py_ssize_t count = matrix.lines.count
    return PRODUCT_ENTRY_COST * matrix.lines.start[count] + STEP_LINE_COST * (count + matrix.size)


cdef inline void add_squares(const Lines* lines, Py_ssize_t line, double weight, double* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(lines.start[line], lines.start[line + 1]):
        out[lines.index[k]] += weight * lines.value[k] * lines.value[k]


cdef void multiply_part(void* context, Py_ssize_t part) noexcept nogil:
    cdef Product p = (<Product*>context)[0]
    cdef Lines lines = p.lines[0]
    cdef double* out = p.parts + part * p.size
    cdef Py_ssize_t line, k
    cdef double total
    clear(p.size, out)
    for line in range(lines.count * part // PARTS, lines.count * (part + 1) // PARTS):
        total = 0.0
        for k in range(lines.start[line], lines.start[line + 1]):
            total += lines.value[k] * p.x[lines.index[k]]
        total *= p.weight[line]
        for k in range(lines.start[line], lines.start[line + 1]):
            out[lines.index[k]] += total * lines.value[k]


cdef inline bint is_chief(NormalMatrix matrix, Py_ssize_t line) noexcept:
    cdef const Lines* lines = matrix.lines
    cdef Py_ssize_t k
    cdef double weight = matrix.weight[line]
    for k in range(lines.start[line], lines.start[line + 1]):
        if weight * lines.value[k] * lines.value[k] > CHIEF_SHARE * matrix.diagonal[lines.index[k]]:
            return True
    return False


cdef Py_ssize_t split_lines(NormalMatrix matrix, double places, int* heavy, double* lumped) noexcept:
    """List and count the ``heavy`` lines, and form the diagonal of all that remains."""
    cdef Py_ssize_t line, count = 0, lines = matrix.lines.count, terms = lines + matrix.size
    multiply_entries(lines, matrix.peak, matrix.weight, matrix.work)
    copy(matrix.size, matrix.own, matrix.work + lines)
    cdef double cut = kth_smallest(terms, matrix.work, terms - <Py_ssize_t>min(places, terms))
    copy(matrix.size, matrix.own, lumped)
    for line in range(lines):
        if matrix.peak[line] * matrix.weight[line] < cut and not is_chief(matrix, line):
            add_squares(matrix.lines, line, matrix.weight[line], lumped)
        else:
            heavy[count] = line
            count += 1
    return count


cdef SparseMatrix prominent_entries(
    NormalMatrix matrix, int* heavy, Py_ssize_t count, double prominence, double* lumped
):
    """Its columns are the lines that keep two entries or more, which move to the front of ``heavy``."""
    cdef const Lines* lines = matrix.lines
    cdef Py_ssize_t k, end = 0, kept = 0
    cdef int line
    cdef double square
    for line in heavy[:count]:
        end += lines.start[line + 1] - lines.start[line]
    cdef SparseMatrix thinned = allocate_sparse(matrix.size, count, end)
    cdef Lines* columns = &thinned.by_column
    copy(matrix.size, lumped, matrix.work)
    for line in heavy[:count]:
        end = columns.start[kept]
        for k in range(lines.start[line], lines.start[line + 1]):
            square = matrix.weight[line] * lines.value[k] * lines.value[k]
            if square > prominence * matrix.work[lines.index[k]]:
                columns.index[end], columns.value[end] = lines.index[k], lines.value[k]
                end += 1
            else:
                lumped[lines.index[k]] += square
        columns.start[kept + 1], heavy[kept] = end, line
        if end > columns.start[kept] + 1:
            kept += 1
        else:
            add_squares(columns, kept, matrix.weight[line], lumped)
    thinned.columns, columns.count, thinned.nonzeros = kept, kept, columns.start[kept]
    transpose_lines(columns, &thinned.by_row)
    return thinned
