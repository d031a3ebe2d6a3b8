"""The Newton step without a factor: the way for thousands of columns, sparse or mostly held on kinks.

Sweeps of coordinate descent find the piece on which each working coefficient belongs, and conjugate gradients
then solve within the pieces.
"""

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport LIMIT, NUMERICAL, RAISED, RUNNING, Status
from convexdet._core.fits.columns cimport Columns, Image, new_columns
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
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, scale

# A step must shrink the squared gradient by as much as all the earlier steps have, within these limits.
cdef double LEAST_ACCURACY = 1e-2, MOST_ACCURACY = 1e-10
cdef double ROUNDING = 32 * DBL_EPSILON
# Conjugate gradients start once a sweep moves no more of the set to another piece.
cdef double SETTLED_SHARE = 0.05
cdef int MOST_PLAIN_SWEEPS = 4
# The share of coefficients that may leave their pieces before the gradients stop.
cdef double MOST_STRAYS = 0.1


@cython.final
cdef class CoordinateModel(WorkingModel):
    cdef Columns columns
    cdef double most_work, first_error
    cdef Py_ssize_t free_count
    cdef Py_ssize_t* free  # the working coefficients that are inside a piece
    cdef const double* start
    cdef double* x
    cdef Image image, change  # of x - start, and of a trial change
    cdef double* scratch
    # These have an entry for each free coefficient.
    cdef double* slope
    cdef double* residual
    cdef double* search
    cdef double* response
    cdef double* step

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        return self.sweep.evaluate(point, GRADIENT)

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        if self.meets_row_limit():
            return NUMERICAL
        self.start, self.x = point, target
        copy(self.hinges.width, point, target)
        self.choose_working_set(point)
        self.begin()
        cdef double wanted = self.wanted_error()
        cdef Py_ssize_t switched, sweeps = 0
        while self.descend(&switched) > wanted:
            sweeps += 1
            if switched <= SETTLED_SHARE * self.count or sweeps % MOST_PLAIN_SWEEPS == 0:
                if self.solve_within_pieces(wanted, monitor):
                    self.move_within_pieces()
            if monitor.poll():
                return LIMIT
            if self.columns.work > self.most_work:
                return NUMERICAL
        if self.sweep.design.lead:
            target[0] += self.image.level
        self.decrement = fall(self.hinges.width, self.pieces, point, target, self.sweep.gradient)
        return RUNNING

    cdef int begin(self) except -1 nogil:
        self.columns.fetch(self.working, self.count)
        self.columns.weigh(self.working, self.count, self.scratch)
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
            gradient = self.sweep.gradient[j] + self.columns.items[j].coupling * (
                self.columns.level_curvature * self.image.level
            )
            if self.curvature(j) > DBL_MIN:
                error += (least_slope(self.pieces + j, self.x[j], gradient) / self.norm[j]) ** 2
                noise += (self.sweep.gradient[j] / self.norm[j]) ** 2 + (self.x[j] * self.norm[j]) ** 2
        self.first_error = max(self.first_error, error, DBL_MIN)
        cdef double accuracy = min(max(error / self.first_error, MOST_ACCURACY), LEAST_ACCURACY)
        noise = ROUNDING ** 2 * (noise + self.first_error)
        return max(accuracy * error, LEAST_ACCURACY * self.negligible, noise)

    cdef inline double curvature(self, Py_ssize_t j) noexcept nogil:
        return max(self.columns.items[j].diagonal + self.stiffness[j], DBL_MIN)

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
            best = least_point(self.pieces + j, self.x[j], self.gradient(j), self.curvature(j))
            if best != self.x[j] and fabs(best) < INFINITY:
                switched[0] += place_of(self.pieces + j, best) != place_of(self.pieces + j, self.x[j])
                error += self.curvature(j) * (best - self.x[j]) ** 2
                self.columns.add(j, best - self.x[j], &self.image)
                self.x[j] = best
        return error

    cdef bint solve_within_pieces(self, double wanted, Monitor monitor) except -1 nogil:
        """Set ``step`` for the free coefficients by conjugate gradients, and say whether there is one."""
        cdef Py_ssize_t j, k, free = self.list_free(), iterations = 0
        cdef double length, previous, error = self.precondition(0.0)
        while error > 0.25 * wanted and self.columns.work <= self.most_work and not monitor.poll():
            self.columns.multiply(self.free, free, self.search, &self.change)
            for k in range(free):
                j = self.free[k]
                self.response[k] = self.columns.product(j, &self.change) + self.stiffness[j] * self.search[k]
            length = error / dot(free, self.search, self.response)
            if not 0.0 < length < INFINITY:
                break
            axpy(free, length, self.search, self.step)
            axpy(free, -length, self.response, self.residual)
            iterations += 1
            if self.hinges.count and self.count_strays() > MOST_STRAYS * free:
                break
            previous = error
            error = self.precondition(previous)
        return iterations > 0

    cdef Py_ssize_t list_free(self) noexcept nogil:
        cdef Py_ssize_t j, k, free = 0
        cdef int piece
        for k in range(self.count):
            j = self.working[k]
            piece = piece_of(self.pieces + j, self.x[j])
            if not is_on_edge(self.pieces + j, piece, self.x[j]) and self.curvature(j) > DBL_MIN:
                self.free[free], self.slope[free] = j, self.gradient(j) + self.pieces[j].slope[piece]
                self.residual[free], self.step[free], self.search[free] = -self.slope[free], 0.0, 0.0
                free += 1
        self.free_count = free
        return free

    cdef double precondition(self, double previous) noexcept nogil:
        """Set the next search direction from the residual and the previous error; return the new error."""
        cdef Py_ssize_t k
        for k in range(self.free_count):
            self.response[k] = self.residual[k] / self.curvature(self.free[k])
        cdef double error = dot(self.free_count, self.residual, self.response)
        scale(self.free_count, error / previous if previous else 0.0, self.search)
        axpy(self.free_count, 1.0, self.response, self.search)
        return error

    cdef Py_ssize_t count_strays(self) noexcept nogil:
        cdef Py_ssize_t k, strays = 0
        for k in range(self.free_count):
            strays += self.confined(k, 1.0) != self.x[self.free[k]] + self.step[k]
        return strays

    cdef inline double confined(self, Py_ssize_t k, double length) noexcept nogil:
        """Where a free coefficient goes along its step, stopping at the ends of its piece."""
        cdef Py_ssize_t j = self.free[k]
        cdef int piece = piece_of(self.pieces + j, self.x[j])
        cdef double wanted = self.x[j] + length * self.step[k]
        return min(max(wanted, piece_start(self.pieces + j, piece)), piece_end(self.pieces + j, piece))

    cdef void move_within_pieces(self) noexcept nogil:
        """Take the step, confined, or a part that descends. The part before any stops always does."""
        cdef Py_ssize_t k
        cdef double length = 1.0, unconfined = 1.0
        for k in range(self.free_count):
            if self.confined(k, 1.0) != self.x[self.free[k]] + self.step[k]:
                unconfined = min(unconfined, (self.confined(k, 1.0) - self.x[self.free[k]]) / self.step[k])
        while not self.try_length(length):
            if length <= 2.0 * unconfined:
                self.try_length(unconfined)
                return
            length = sqrt(length * unconfined) if length < 0.3 else 0.5 * length

    cdef bint try_length(self, double length) noexcept nogil:
        cdef Py_ssize_t j, k, free = self.free_count
        cdef double* amounts = self.search
        cdef double change = 0.0
        for k in range(free):
            amounts[k] = self.confined(k, length) - self.x[self.free[k]]
        self.columns.multiply(self.free, free, amounts, &self.change)
        for k in range(free):
            j = self.free[k]
            change += amounts[k] * (
                self.slope[k] + 0.5 * (self.columns.product(j, &self.change) + self.stiffness[j] * amounts[k])
            )
        if not change < 0.0:
            return False
        for k in range(free):
            self.x[self.free[k]] = self.confined(k, length)
        axpy(self.sweep.design.rows, 1.0, self.change.rows, self.image.rows)
        self.image.level += self.change.level
        return True


cdef Model new_coordinate_model(Sweep sweep, Hinges hinges, bint is_nonnegative, double most_work):
    """It gives up after reading ``most_work`` entries, or on a negative predictor if ``is_nonnegative``."""
    cdef CoordinateModel model = CoordinateModel.__new__(CoordinateModel)
    cdef Arena memory = hinges.memory
    cdef Py_ssize_t n = sweep.design.rows, w = hinges.width
    model.attach(sweep, hinges, is_nonnegative)
    sweep.curvature = memory.doubles(n)
    model.columns, model.most_work = new_columns(sweep.design, sweep.curvature), most_work
    model.free = memory.indices(w)
    model.image.rows, model.change.rows = memory.doubles(n), memory.doubles(n)
    model.scratch = memory.doubles(2 * n)
    model.slope, model.residual, model.search = memory.doubles(w), memory.doubles(w), memory.doubles(w)
    model.response, model.step = memory.doubles(w), memory.doubles(w)
    return model
