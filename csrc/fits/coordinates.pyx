"""The Newton step without a factor: the way for many sparse columns, or far more dense ones than rows.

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
from convexdet._core.fits.conjugate cimport Conjugate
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
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, multiply_entries

# A step must shrink the squared gradient by as much as all the earlier steps have, within these limits.
cdef double LEAST_ACCURACY = 0.1, MOST_ACCURACY = 1e-10
cdef double MARGIN = 1e-2  # under the negligible decrement, which the error understates
cdef double ROUNDING = 32 * DBL_EPSILON
# Conjugate gradients start once a sweep moves no more of the set to another piece.
cdef double SETTLED_SHARE = 0.05
cdef int MOST_PLAIN_SWEEPS = 4
cdef Py_ssize_t SPARSE_NEWCOMERS = 2000  # a sparse column costs too little to be worth holding back
cdef double MOST_STRAYS = 0.1  # the share of the coefficients that may pass their limits before it stops
cdef double LIGHT = 6.0  # times the column that ranks last within the number of rows


@cython.final
cdef class FreeSet(Conjugate):
    """The Newton step of the coefficients that are inside a piece."""

    cdef Columns columns
    cdef Image image  # of the last vector that was multiplied by columns
    cdef bint has_limits
    cdef Py_ssize_t strays  # that the step takes past their limits
    cdef Py_ssize_t* members
    # These have an entry for each free coefficient. The caller sets the first five.
    cdef double* slope
    cdef double* stiffness
    cdef double* diagonal
    cdef double* least  # the limits of the step
    cdef double* most
    cdef double* inverse

    cdef bint solve(self, double wanted, Monitor monitor) except -1 nogil:
        """Set ``step``, and say whether it keeps within its limits."""
        self.choose_preconditioner()
        self.columns.select(self.members, self.count)
        self.strays = 0
        self.run(self.slope, wanted, monitor)
        return self.strays == 0

    cdef void precondition(self) noexcept nogil:
        multiply_entries(self.count, self.inverse, self.residual, self.response)

    cdef int respond(self) except -1 nogil:
        multiply_entries(self.count, self.stiffness, self.search, self.response)
        return self.columns.add_response(self.search, self.response, &self.image)

    cdef bint must_stop(self) noexcept nogil:
        cdef Py_ssize_t k, strays = 0
        for k in range(self.count if self.has_limits else 0):
            strays += (self.step[k] < self.least[k]) | (self.step[k] > self.most[k])
        self.strays = strays
        return strays > MOST_STRAYS * self.count or self.columns.is_spent()

    cdef void choose_preconditioner(self) noexcept nogil:
        """The diagonal. But in the directions that no row sees, the Hessian is the prior's, and one step
        serves them all unless the scaling tells them apart: so the light columns of wide data count alike."""
        cdef Py_ssize_t k, unseen = self.count - self.columns.design.rows
        cdef double floor = 0.0
        if unseen > 0:
            for k in range(self.count):
                self.search[k] = self.diagonal[k] / self.stiffness[k] if self.stiffness[k] > 0.0 else 0.0
            floor = LIGHT * kth_smallest(self.count, self.search, unseen)
        for k in range(self.count):
            self.inverse[k] = 1.0 / (self.stiffness[k] + max(self.diagonal[k], floor * self.stiffness[k]))

    cdef double confine(self) noexcept nogil:
        """Leave in ``search`` the step or a part of it, cut off at the limits, and in ``image`` its image.

        Returns the part, or zero if none descends. The part before any limit is met always should.
        """
        cdef Py_ssize_t k
        cdef double limit, length = 1.0, unconfined = 1.0
        for k in range(self.count):
            if self.step[k] < self.least[k] or self.step[k] > self.most[k]:
                limit = self.most[k] if self.step[k] > 0.0 else self.least[k]
                unconfined = min(unconfined, limit / self.step[k])
        while not self.descends(length):
            if length <= 2.0 * unconfined:
                return unconfined if self.descends(unconfined) else 0.0
            length = sqrt(length * unconfined) if length < 0.3 else 0.5 * length
        return length

    cdef bint descends(self, double length) noexcept nogil:
        cdef Py_ssize_t k, n = self.count
        for k in range(n):
            self.search[k] = min(max(length * self.step[k], self.least[k]), self.most[k])
        multiply_entries(n, self.stiffness, self.search, self.response)
        cdef double energy = dot(n, self.search, self.response)
        energy += self.columns.multiply(self.search, &self.image)
        return dot(n, self.search, self.slope) + 0.5 * energy < 0.0


cdef FreeSet new_free_set(Columns columns, bint has_limits):
    cdef FreeSet solver = FreeSet.__new__(FreeSet)
    cdef Arena memory = columns.design.memory
    cdef Py_ssize_t w = columns.design.width
    solver.allocate(w, memory)
    solver.columns, solver.has_limits, solver.members = columns, has_limits, memory.indices(w)
    solver.image.rows = memory.doubles(columns.design.rows)
    solver.slope, solver.stiffness, solver.diagonal = memory.doubles(w), memory.doubles(w), memory.doubles(w)
    solver.least, solver.most, solver.inverse = memory.doubles(w), memory.doubles(w), memory.doubles(w)
    return solver


@cython.final
cdef class CoordinateModel(WorkingModel):
    cdef Columns columns
    cdef FreeSet free
    cdef double first_error, last_error
    cdef const double* start
    cdef double* x
    cdef Image image  # of x - start

    cdef int evaluate(self, const double* point, bint renew) except -1 nogil:
        self.columns.is_stale = self.columns.is_stale or renew or not self.sweep.term.is_quadratic
        return self.sweep.evaluate(point, GRADIENT)

    cdef Status propose(self, const double* point, double* target, Monitor monitor) except RAISED nogil:
        if self.meets_row_limit():
            return NUMERICAL
        self.start, self.x = point, target
        copy(self.hinges.width, point, target)
        self.choose_working_set(point)
        self.begin()
        if self.is_out_of_range():
            return NUMERICAL
        self.improve(self.wanted_error(monitor.tol), monitor)
        if monitor.poll():
            return LIMIT
        if self.columns.is_spent():
            return NUMERICAL
        if self.sweep.design.lead:
            target[0] += self.image.level
        self.decrement = fall(self.hinges.width, self.pieces, point, target, self.sweep.gradient)
        return RUNNING

    cdef int begin(self) except -1 nogil:
        cdef Py_ssize_t k
        self.columns.fetch(self.working, self.count)
        self.columns.weigh(self.working, self.count)
        for k in range(self.count):
            self.norm[self.working[k]] = sqrt(self.curvature(self.working[k]))
        clear(self.sweep.design.rows, self.image.rows)
        self.image.level = 0.0
        if self.columns.level_curvature > 0.0:
            self.image.level = -self.sweep.gradient[0] / self.columns.level_curvature
            self.norm[0] = sqrt(self.columns.level_curvature)
        return 0

    cdef double wanted_error(self, double tol) noexcept nogil:
        """The error is the sum of the squared slopes, each over its curvature."""
        cdef Py_ssize_t j, k
        cdef double gradient, error = 0.0, noise = 0.0
        for k in range(self.count):
            j = self.working[k]
            gradient = self.first_gradient(j)
            if self.curvature(j) > DBL_MIN:
                error += (least_slope(self.pieces + j, self.x[j], gradient) / self.norm[j]) ** 2
                noise += (self.sweep.gradient[j] / self.norm[j]) ** 2 + (self.x[j] * self.norm[j]) ** 2
        self.first_error = max(self.first_error, error, DBL_MIN)
        cdef double accuracy = min(max(error / self.first_error, MOST_ACCURACY), LEAST_ACCURACY)
        if error > LEAST_ACCURACY * self.last_error:  # sweeps can zigzag, with small errors and little gain
            accuracy *= LEAST_ACCURACY
        self.last_error = error
        if self.is_quadratic and self.hinges.count == 0:
            accuracy = 0.0  # the model is the function itself, and a new start would lose the search space
        noise = ROUNDING ** 2 * (noise + self.first_error)
        return max(accuracy * error, MARGIN * (self.negligible or tol * tol * self.sweep.value), noise)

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
    model.columns = new_columns(sweep, most_work, hinges.count > 0)
    if model.columns.is_sparse:
        model.least_newcomers = SPARSE_NEWCOMERS
    model.last_error = INFINITY
    model.free = new_free_set(model.columns, hinges.count > 0)
    model.image.rows = hinges.memory.doubles(sweep.design.rows)
    return model
