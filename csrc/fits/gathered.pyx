"""The Newton step from the Hessian of a working set alone: for dense columns, most of them held on kinks.

The columns whose products are known each have a *slot*. While the curvatures stay as they are, a step pays
only for the products of the columns that are new.
"""

cimport cython
from libc.math cimport sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.base.status cimport NUMERICAL, RAISED, Status
from convexdet._core.fits.design cimport Block
from convexdet._core.fits.pieces cimport fall, is_on_edge, piece_of
from convexdet._core.fits.pivots cimport Pivots, Quadratic
from convexdet._core.fits.sweep cimport GRADIENT
from convexdet._core.fits.working cimport WorkingModel
from convexdet._core.linalg.blas cimport gemm, mirror
from convexdet._core.linalg.vectors cimport axpy, clear, copy

cdef Py_ssize_t BLOCK_ROWS = 128, MOST_SHARES = 4
cdef Py_ssize_t ROWS_PER_SLOT = 3  # that repay a share its own sums; with fewer, the products divide the work
cdef double GATHERING = 40  # an entry takes as long to gather as this many operations of a product
# Past these a working set is no small part of the problem, and its Hessian dwarfs the data or the memory.
cdef Py_ssize_t MOST_SLOTS_PER_ROW = 3, SPARE_SLOTS = 200, MOST_SLOTS = 6000
cdef double OVERWHELMING = 15  # times the jump in slope at a kink: an urge that is likely to last
cdef Py_ssize_t MOST_WHOLE = 320  # columns; with more, a wrong guess that all are needed costs too much


@cython.final
cdef class GatheredModel(WorkingModel):
    cdef Pivots pivots
    cdef double* curvature  # of each row, when the products were begun
    cdef Py_ssize_t filled, capacity
    cdef Py_ssize_t known  # the slots that were filled before this step
    cdef Py_ssize_t* column  # in each slot
    cdef signed char* has_slot
    cdef Py_ssize_t shares  # of the rows, each with a block and with sums of its own
    cdef double* gram
    cdef double* blocks

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        cdef Py_ssize_t k
        self.sweep.curvature = self.curvature if renew else NULL
        if renew:
            for k in range(self.filled):
                self.has_slot[self.column[k]] = False
            self.filled = 0
        return self.sweep.evaluate(point, GRADIENT)

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        cdef Py_ssize_t j, k, w = self.hinges.width
        self.choose_working_set(point)
        if self.meets_row_limit() or self.needs_all(point) or self.count > min(
            MOST_SLOTS_PER_ROW * self.sweep.design.rows + SPARE_SLOTS, MOST_SLOTS
        ):
            return NUMERICAL
        if self.filled > 2 * self.count + self.least_newcomers:
            self.free_idle_slots()
        self.give_slots()
        if self.filled > self.known:
            self.add_products()
        for k in range(self.filled):
            j = self.column[k]
            self.norm[j] = sqrt(self.gram[k * self.capacity + k] + self.stiffness[j])
        if self.is_out_of_range():
            return NUMERICAL
        cdef Quadratic quadratic = Quadratic(
            self.filled, self.capacity, self.column, self.gram, self.stiffness, self.sweep.gradient
        )
        copy(w, point, target)
        cdef Status status = self.pivots.minimize(quadratic, self.pieces, target, monitor)
        monitor.factorizations += 1
        self.decrement = fall(w, self.pieces, point, target, self.sweep.gradient)
        return status

    cdef bint needs_all(self, const double* point) noexcept nogil:
        """Whether the kinks are too weak to hold many. The whole Gram matrix is then the quicker way."""
        cdef Py_ssize_t j, w = self.hinges.width, pulled = 0
        cdef int k
        cdef const double* slope
        if w > min(self.sweep.design.rows // ROWS_PER_SLOT, MOST_WHOLE):
            return False
        for j in range(w):
            k, slope = piece_of(self.pieces + j, point[j]), self.pieces[j].slope
            if is_on_edge(self.pieces + j, k, point[j]):
                pulled += self.urge[j] > OVERWHELMING * (slope[k + 1] - slope[k])
        return 2 * pulled > w

    cdef void free_idle_slots(self) noexcept nogil:
        """Keep those of the intercept and of the coefficients that are off a kink or want to be."""
        cdef Py_ssize_t i, k, place, kept = 0, lead = self.sweep.design.lead
        for k in range(lead, self.filled):
            self.has_slot[self.column[k]] = self.urge[self.column[k]] > 0.0
        for i in range(self.filled):
            if self.has_slot[self.column[i]]:
                place = kept * self.capacity
                for k in range(self.filled):
                    self.gram[place] = self.gram[i * self.capacity + k]
                    place += self.has_slot[self.column[k]]
                kept += 1
        kept = 0
        for k in range(self.filled):
            self.column[kept] = self.column[k]
            kept += self.has_slot[self.column[k]]
        self.filled = kept

    cdef int give_slots(self) except -1 nogil:
        """To the intercept and the working set."""
        cdef Py_ssize_t j, k
        self.known = self.filled
        for k in range(-self.sweep.design.lead, self.count):
            j = self.working[k] if k >= 0 else 0
            if not self.has_slot[j]:
                self.column[self.filled], self.has_slot[j] = j, True
                self.filled += 1
        return self.grow() if self.filled >= self.capacity else 0

    cdef int grow(self) except -1 nogil:
        cdef Py_ssize_t k, capacity = min(3 * self.filled // 2, self.hinges.width)
        capacity = capacity // 16 * 16 + 24  # an odd number of cache lines, so that rows share no cache sets
        self.shares = 1
        while 2 * self.shares <= min(self.sweep.design.rows // (ROWS_PER_SLOT * capacity), MOST_SHARES):
            self.shares *= 2
        cdef double* gram = self.hinges.memory.doubles(self.shares * capacity * capacity)
        for k in range(self.known):
            copy(self.known, self.gram + k * self.capacity, gram + k * capacity)
        self.gram, self.capacity = gram, capacity
        self.blocks = self.hinges.memory.doubles(self.shares * BLOCK_ROWS * capacity)
        return self.pivots.reserve(capacity, self.hinges.memory)

    cdef void add_products(self) noexcept nogil:
        """Of the new columns with all of them."""
        cdef Py_ssize_t k, share, added = self.filled - self.known, ld = self.capacity
        cdef double* border = self.gram + self.known
        cdef double work = <double>self.sweep.design.rows * self.filled * (added + GATHERING)
        parallel_for(share_task, <void*>self, self.shares, work)
        for share in range(1, self.shares):
            for k in range(self.filled):
                axpy(added, 1.0, border + (share * ld + k) * ld, border + k * ld)
        mirror(self.known, self.filled, self.gram, ld)

    cdef void sum_share(self, Py_ssize_t share) noexcept nogil:
        cdef Py_ssize_t k, rows, old = self.known, added = self.filled - old, ld = self.capacity
        cdef Py_ssize_t first = self.sweep.design.rows * share // self.shares
        cdef Py_ssize_t end = self.sweep.design.rows * (share + 1) // self.shares
        cdef double* block = self.blocks + share * BLOCK_ROWS * ld
        cdef double* border = self.gram + share * ld * ld + old
        cdef const double* new = block + old
        cdef const double* weights
        for k in range(self.filled):
            clear(added, border + k * ld)
        while first < end:
            rows, weights = min(BLOCK_ROWS, end - first), self.curvature + first
            self.sweep.design.gather(Block(first, rows, block), self.column, self.filled, ld)
            gemm(True, False, old, added, rows, 1.0, block, ld, weights, new, ld, border, ld, False)
            gemm(True, False, added, added, rows, 1.0, new, ld, weights, new, ld, border + old * ld, ld, True)
            first += rows


cdef void share_task(void* model, Py_ssize_t share) noexcept nogil:
    (<GatheredModel>model).sum_share(share)


cdef Model new_gathered_model(Sweep sweep, Hinges hinges, bint is_nonnegative):
    """It gives up on a working set that will be too large, or a negative predictor if ``is_nonnegative``."""
    cdef GatheredModel model = GatheredModel.__new__(GatheredModel)
    cdef Arena memory = hinges.memory
    model.attach(sweep, hinges, is_nonnegative)
    model.curvature = memory.doubles(sweep.design.rows)
    model.column, model.has_slot = memory.indices(hinges.width), memory.flags(hinges.width)
    model.pivots = Pivots.__new__(Pivots)
    model.pivots.may_be_singular = True
    return model
