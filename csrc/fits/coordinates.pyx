"""The Newton step without a factor: the way for thousands of columns, sparse or mostly held on kinks.

Sweeps of coordinate descent find the piece on which each working coefficient belongs, and conjugate gradients
then solve within the pieces.
"""

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport LIMIT, NUMERICAL, RAISED, RUNNING, Status
from convexdet._core.fits.columns cimport Columns, Image, new_columns
from convexdet._core.fits.free cimport FreeSet, new_free_set
from convexdet._core.fits.pieces cimport (
    fall,
    is_on_edge,
    least_point,
    least_slope,
    piece_end,
    piece_of,
    piece_start,
    place_of,
)
from convexdet._core.fits.sweep cimport GRADIENT
from convexdet._core.fits.working cimport WorkingModel
from convexdet._core.linalg.vectors cimport axpy, clear, copy

# A step must shrink the squared gradient by as much as all the earlier steps have, within these limits.
cdef double LEAST_ACCURACY = 0.1, MOST_ACCURACY = 1e-10
cdef double MARGIN = 1e-2  # under the negligible decrement, which the error understates
cdef double ROUNDING = 32 * DBL_EPSILON
# Conjugate gradients start once a sweep moves no more of the set to another piece.
cdef double SETTLED_SHARE = 0.05
cdef int MOST_PLAIN_SWEEPS = 4
cdef Py_ssize_t SPARSE_NEWCOMERS = 2000  # a sparse column costs too little to be worth holding back


@cython.final
cdef class CoordinateModel(WorkingModel):
    cdef Columns columns
    cdef FreeSet free
    cdef double first_error, last_error
    cdef bint was_renewed
    cdef const double* start
    cdef double* x
    cdef Image image  # of x - start

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        self.was_renewed = renew
        self.columns.is_stale = self.columns.is_stale or renew or not self.sweep.term.is_quadratic
        return self.sweep.evaluate(point, GRADIENT)

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        if self.meets_row_limit():
            return NUMERICAL
        self.start, self.x = point, target
        copy(self.hinges.width, point, target)
        self.choose_working_set(point)
        self.begin()
        self.improve(self.wanted_error(), monitor)
        if monitor.poll():
            return LIMIT
        if self.columns.is_spent():
            return NUMERICAL
        if self.sweep.design.lead:
            target[0] += self.image.level
        self.decrement = fall(self.hinges.width, self.pieces, point, target, self.sweep.gradient)
        return RUNNING

    cdef int begin(self) except -1 nogil:
        self.columns.fetch(self.working, self.count)
        self.columns.weigh(self.working, self.count)
        clear(self.sweep.design.rows, self.image.rows)
        self.image.level = 0.0
        if self.columns.level_curvature > 0.0:
            self.image.level = -self.sweep.gradient[0] / self.columns.level_curvature
            self.norm[0] = sqrt(self.columns.level_curvature)
        return 0

    cdef double wanted_error(self) noexcept nogil:
        """The error is the sum of the squared slopes, each over its curvature."""
        cdef Py_ssize_t j, k
        cdef double gradient, error = 0.0, noise = 0.0
        for k in range(self.count):
            j = self.working[k]
            self.norm[j] = sqrt(self.curvature(j))
            gradient = self.first_gradient(j)
            if self.curvature(j) > DBL_MIN:
                error += (least_slope(self.pieces + j, self.x[j], gradient) / self.norm[j]) ** 2
                noise += (self.sweep.gradient[j] / self.norm[j]) ** 2 + (self.x[j] * self.norm[j]) ** 2
        self.first_error = max(self.first_error, error, DBL_MIN)
        cdef double accuracy = min(max(error / self.first_error, MOST_ACCURACY), LEAST_ACCURACY)
        if error > LEAST_ACCURACY * self.last_error:  # sweeps can zigzag, with small errors and little gain
            accuracy *= LEAST_ACCURACY
        self.last_error = error
        if self.negligible and self.hinges.count == 0 and self.sweep.term.is_quadratic and not self.was_renewed:
            accuracy = 0.0  # the model is the function itself, and a new start would lose the search space
        noise = ROUNDING ** 2 * (noise + self.first_error)
        return max(accuracy * error, MARGIN * self.negligible, noise)

    cdef inline double curvature(self, Py_ssize_t j) noexcept nogil:
        return max(self.columns.items[j].diagonal + self.stiffness[j], DBL_MIN)

    cdef inline double first_gradient(self, Py_ssize_t j) noexcept nogil:
        """Of the quadratic model, while only the intercept has moved."""
        cdef double shared = self.columns.items[j].coupling * self.columns.level_curvature
        return self.sweep.gradient[j] + shared * self.image.level

    cdef inline double gradient(self, Py_ssize_t j) noexcept nogil:
        """Of the quadratic model, at x."""
        return (
            self.sweep.gradient[j] + self.stiffness[j] * (self.x[j] - self.start[j])
            + self.columns.product(j, &self.image)
        )

    cdef double descend(self, Py_ssize_t* switched) noexcept nogil:
        """Minimize along each working coefficient. Returns the error met, and counts changes of piece."""
        cdef Py_ssize_t j, k
        cdef double best, error = 0.0
        switched[0] = 0
        for k in range(self.count):
            j = self.working[k]
            self.columns.work += self.columns.items[j].count + 1
            best = least_point(self.pieces + j, self.x[j], self.gradient(j), self.curvature(j))
            if best != self.x[j] and fabs(best) < INFINITY:
                switched[0] += place_of(self.pieces + j, best) != place_of(self.pieces + j, self.x[j])
                error += self.curvature(j) * (best - self.x[j]) ** 2
                self.columns.add(j, best - self.x[j], &self.image)
                self.x[j] = best
        return error

    cdef int improve(self, double wanted, Monitor monitor) except -1 nogil:
        """Move x until the error is as wanted, or until the coefficients stay inside their pieces."""
        cdef Py_ssize_t switched = 0, sweeps = 0
        while not (self.columns.is_spent() or monitor.poll()):
            if self.hinges.count and self.descend(&switched) <= wanted:
                break
            sweeps += 1
            if switched > SETTLED_SHARE * self.count and sweeps % MOST_PLAIN_SWEEPS:
                continue
            self.list_free()
            if self.free.solve(0.5 * wanted, monitor):
                self.move_free(self.free.step)
                break
            if self.free.confine():
                self.move_free(self.free.search)
                axpy(self.sweep.design.rows, 1.0, self.free.image.rows, self.image.rows)
        return 0

    cdef void list_free(self) noexcept nogil:
        cdef Py_ssize_t j, k, size = 0
        cdef int piece
        for k in range(self.count):
            j = self.working[k]
            piece = piece_of(self.pieces + j, self.x[j])
            if not is_on_edge(self.pieces + j, piece, self.x[j]) and self.curvature(j) > DBL_MIN:
                self.free.members[size], self.free.stiffness[size] = j, self.stiffness[j]
                self.free.slope[size] = self.pieces[j].slope[piece] + (
                    self.gradient(j) if self.hinges.count else self.first_gradient(j)
                )
                self.free.diagonal[size] = self.columns.items[j].diagonal
                self.free.least[size] = piece_start(self.pieces + j, piece) - self.x[j]
                self.free.most[size] = piece_end(self.pieces + j, piece) - self.x[j]
                size += 1
        self.free.count = size

    cdef void move_free(self, const double* amounts) noexcept nogil:
        """A coefficient that goes to its limit lands exactly on the end of its piece."""
        cdef Py_ssize_t j, k
        cdef double amount, low, high
        cdef int piece
        for k in range(self.free.count):
            j, amount = self.free.members[k], amounts[k]
            piece = piece_of(self.pieces + j, self.x[j])
            low, high = piece_start(self.pieces + j, piece), piece_end(self.pieces + j, piece)
            self.x[j] = min(max(self.x[j] + amount, low), high)
            if amount == self.free.least[k] or amount == self.free.most[k]:
                self.x[j] = low if amount < 0.0 else high
        self.image.level += self.columns.level_of(amounts)


cdef Model new_coordinate_model(Sweep sweep, Hinges hinges, bint is_nonnegative, double most_work):
    """It gives up after reading ``most_work`` entries, or on a negative predictor if ``is_nonnegative``."""
    cdef CoordinateModel model = CoordinateModel.__new__(CoordinateModel)
    model.attach(sweep, hinges, is_nonnegative)
    model.columns = new_columns(sweep, most_work)
    if model.columns.is_sparse:
        model.least_newcomers = SPARSE_NEWCOMERS
    model.last_error = INFINITY
    model.free = new_free_set(model.columns, hinges.count > 0)
    model.image.rows = hinges.memory.doubles(sweep.design.rows)
    return model
