"""The numeric factorization of a sparse quasi-definite matrix, which needs no pivoting, and its solves.

Thin pivots go first and push their updates to listed places; their rows stay unscaled, as in U' inv(D) U.
Each dense block then pulls its updates and is factored as U' S U. Threads share the subtrees and, above them,
the columns of each block. The split depends on the pattern alone, so any number of threads gives one result.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.cholesky cimport factor_rows, solve_upper_transposed_block
from convexdet._core.linalg.vectors cimport clear, scale
from convexdet._core.sparse.layout cimport OVERRUN, Place, lay_out_factor
from convexdet._core.sparse.substitute cimport substitute
from convexdet._core.sparse.tree cimport NONE, EliminationTree
from convexdet._core.sparse.update cimport CHUNK, Receiver, apply_updates

# Relative to the largest value that a diagonal entry has had. Each pivot is raised by about its rounding
# error, so that a dependent row keeps its equation; one that still ends below the floor is dropped.
cdef double PIVOT_LIFT = 1e-15
cdef double PIVOT_FLOOR = 1e-16
cdef double STRIP_FLOPS = 1e6  # less than this does not repay visiting every update once more
cdef double SIGNAL_FLOPS = 1e9  # between looks for Ctrl-C
# A block with this many rows, and so many times as wide, is finished in panels that threads share.
cdef int SPLIT_ROWS = 64, SPLIT_WIDTH = 3, PANEL = 192


@cython.final
cdef class SparseFactor:
    """For the matrix of a tree's graph, with a diagonal positive on the first nodes, then negative."""

    def __init__(self, EliminationTree tree, int positive):
        cdef Layout layout = lay_out_factor(tree, positive)
        cdef Arena memory = Arena.__new__(Arena)
        cdef Work* work = &self.work
        cdef int k, tallest = 0, widest = 0
        self.memory, self.layout, self.graph = memory, layout, tree.graph
        work.blocks, work.updates, work.block_count = layout.blocks, layout.updates, layout.block_count
        work.sign, work.peak = memory.doubles(layout.size), memory.doubles(layout.size)
        work.lane = memory.flags(layout.block_count)
        for k in range(layout.size):
            work.sign[k] = 1.0 if layout.order[k] < positive else -1.0
        for k in range(layout.block_count):
            tallest, widest = max(tallest, layout.blocks[k].rows), max(widest, layout.blocks[k].width)
        self.inverse, self.permuted = memory.doubles(layout.thin), memory.doubles(layout.size)
        self.gathered = memory.doubles(widest + OVERRUN)
        self.subtree_flops = share_subtrees(work)
        for k in range(LANES if self.subtree_flops > 0 else 1):
            work.offsets[k], work.products[k] = memory.ints(layout.size), memory.doubles(tallest * CHUNK)
        self.reload()

    cdef void reload(self) noexcept nogil:
        """Take note of new values in the graph."""
        load_entries(self, 0, self.layout.leaf_entries)

    cdef int factor(self, const double* diagonal) except -1 nogil:
        """``diagonal`` holds magnitudes, by node. Returns the number of pivots dropped."""
        cdef Work* work = &self.work
        cdef int k, dropped = factor_thin(self, diagonal)
        cdef double unwatched = 0.0
        for k in range(LANES):
            work.dropped[k] = 0
        if self.subtree_flops > 0:
            parallel_for(factor_subtrees, work, LANES, self.subtree_flops)
        for k in range(work.block_count):
            if work.lane[k] == LANES:
                factor_top_block(work, k)
                unwatched += work.blocks[k].flops
                if unwatched > SIGNAL_FLOPS:
                    unwatched = 0.0
                    with gil:
                        PyErr_CheckSignals()
        for k in range(LANES):
            dropped += work.dropped[k]
        return dropped

    cdef void solve(self, double* vector) noexcept nogil:
        cdef const int* order = self.layout.order
        cdef int k
        for k in range(self.layout.size):
            self.permuted[k] = vector[order[k]]
        substitute(self.layout, self.inverse, self.work.sign, self.permuted, self.gathered)
        for k in range(self.layout.size):
            vector[order[k]] = self.permuted[k]

    def solve_once(self, diagonal, right_side):
        """Factor and solve, on arrays. Returns the solution and the number of pivots dropped."""
        cdef int size = self.layout.size, dropped = self.factor(read_doubles(diagonal, size))
        solution = new_array(read_doubles(right_side, size), size)
        self.solve(write_doubles(solution, size))
        return solution, dropped


cdef inline void load_entries(SparseFactor self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(first, last):
        self.layout.values[self.layout.entry_place[k]] = self.graph.value[self.layout.entry_edge[k]]


cdef int factor_thin(SparseFactor self, const double* diagonal) noexcept nogil:
    """Load the matrix and eliminate the thin pivots. Returns the number dropped."""
    cdef double* values = self.layout.values
    cdef const int* start = self.layout.start
    cdef const int* order = self.layout.order
    cdef const Place* place = self.layout.diagonal
    cdef const Place* target = self.layout.targets
    cdef const double* sign = self.work.sign
    cdef double* peak = self.work.peak
    cdef Py_ssize_t k, leaves = self.layout.leaves, dropped = 0
    cdef double pivot
    clear(self.layout.stored - start[leaves], values + start[leaves])
    load_entries(self, self.layout.leaf_entries, self.layout.entry_count)
    for k in range(leaves, self.layout.size):
        values[place[k]] = sign[k] * diagonal[order[k]]
    for k in range(leaves):
        self.inverse[k] = sign[k] / diagonal[order[k]]
        target = push_updates(values, start[k] + 1, start[k + 1], self.inverse[k], target)
    for k in range(leaves, self.layout.size):
        peak[k] = fabs(values[place[k]])
    for k in range(leaves, self.layout.thin):
        pivot = sign[k] * values[start[k]] + PIVOT_LIFT * peak[k]
        self.inverse[k] = sign[k] / pivot if pivot > PIVOT_FLOOR * peak[k] else 0.0
        dropped += self.inverse[k] == 0.0
        target = push_updates(values, start[k] + 1, start[k + 1], self.inverse[k], target)
    return dropped


cdef inline const Place* push_updates(
    double* values, Py_ssize_t begin, Py_ssize_t end, double inverse, const Place* target
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double factor
    for i in range(begin, end):
        factor = inverse * values[i]
        for j in range(i, end):
            values[target[0]] -= factor * values[j]
            target += 1
    return target


cdef void factor_subtrees(void* context, Py_ssize_t lane) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef int b
    for b in range(work.block_count):
        if work.lane[b] == lane:
            map_columns(work.blocks + b, work.offsets[lane])
            receive(work, b, 0, work.blocks[b].width, work.offsets[lane], work.products[lane])
            work.dropped[lane] += factor_block(work, work.blocks + b, work.blocks[b].width)
            invert_diagonal(work.blocks + b)


cdef void factor_top_block(Work* work, int b) noexcept nogil:
    cdef Block* block = work.blocks + b
    map_columns(block, work.offsets[0])
    work.current = b
    work.strips = 1 if work.products[1] == NULL or block.flops < 2 * STRIP_FLOPS else LANES
    parallel_for(receive_strip, work, work.strips, block.flops)
    if block.width < SPLIT_WIDTH * block.rows or block.rows < SPLIT_ROWS:
        work.dropped[0] += factor_block(work, block, block.width)
    else:
        work.dropped[0] += factor_block(work, block, block.rows)
        parallel_for(
            finish_panel, work, (block.width - block.rows + PANEL - 1) // PANEL,
            <double>block.rows * block.rows * block.width,
        )
    invert_diagonal(block)


cdef void finish_panel(void* context, Py_ssize_t panel) noexcept nogil:
    """U12 = S inv(U11') A12, for as many columns as stay in the cache."""
    cdef Work* work = <Work*>context
    cdef const Block* block = work.blocks + work.current
    cdef Py_ssize_t k, left = block.rows + panel * PANEL, count = min(block.width - left, PANEL)
    cdef double* values = block.values + left
    solve_upper_transposed_block(block.rows, count, block.values, block.width, values, block.width)
    for k in range(block.rows):
        if work.sign[block.first + k] < 0.0:
            scale(count, -1.0, values + k * block.width)


cdef void receive_strip(void* context, Py_ssize_t strip) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef Py_ssize_t width = work.blocks[work.current].width
    strip = work.strips - 1 - strip  # the first strip holds the triangle, so it is the lightest
    receive(
        work, work.current, width * strip // work.strips, width * (strip + 1) // work.strips, work.offsets[0],
        work.products[strip],
    )


cdef inline void map_columns(const Block* block, int* offset) noexcept nogil:
    cdef int k
    if block.updates:
        for k in range(block.width):
            offset[block.columns[k]] = k


cdef inline void receive(
    Work* work, int b, int left, int right, const int* offset, double* product
) noexcept nogil:
    cdef Receiver receiver = Receiver(work.blocks + b, left, right, offset, work.peak, product)
    if left < right and work.blocks[b].updates:
        apply_updates(&receiver, work.blocks, work.updates, work.sign)


cdef inline int factor_block(Work* work, Block* block, int columns) noexcept nogil:
    cdef double* floor = work.peak + block.first
    cdef const double* sign = work.sign + block.first
    cdef Py_ssize_t k
    for k in range(block.rows):
        block.values[k * (block.width + 1)] += sign[k] * PIVOT_LIFT * floor[k]
        floor[k] *= PIVOT_FLOOR
    return factor_rows(block.rows, columns, block.values, block.width, sign, floor)


cdef inline void invert_diagonal(Block* block) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(block.rows):
        block.values[k * (block.width + 1)] = 1.0 / block.values[k * (block.width + 1)]


cdef double share_subtrees(Work* work) except -1:
    """Deal the subtrees of small enough work to the lanes. Returns that work: zero if threads cannot pay."""
    cdef Arena scratch = Arena.__new__(Arena)
    cdef double* below = scratch.doubles(work.block_count)
    cdef double[LANES] load
    cdef double total = 0.0, shared = 1.0
    cdef const Block* block
    cdef int b, lane, lightest
    for b in range(work.block_count):
        block = work.blocks + b
        below[b] += block.flops + <double>block.rows * block.rows * block.width
        work.lane[b] = LANES
        if block.parent != NONE:
            below[block.parent] += below[b]
        else:
            total += below[b]
    if total < 2 * STRIP_FLOPS:
        return 0.0
    clear(LANES, load)
    for b in range(work.block_count - 1, -1, -1):
        block = work.blocks + b
        if block.parent != NONE and work.lane[block.parent] != LANES:
            work.lane[b] = work.lane[block.parent]
        elif below[b] <= total / (4 * LANES):
            lightest = 0
            for lane in range(LANES):
                if load[lane] < load[lightest]:
                    lightest = lane
            work.lane[b] = lightest
            load[lightest] += below[b]
            shared += below[b]
    return shared
