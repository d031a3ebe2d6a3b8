"""The least point of a quadratic whose Hessian is at hand, plus a piecewise-linear function of each variable.

It is a primal active-set method. A sweep of coordinate descent takes variables off their kinks. Those that
are then inside a piece, the *members*, go to their least point by a Cholesky factor, which follows them as
they come and go. The work depends on the members, who are few in a lasso or in nonnegative least squares.
"""

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, nextafter, sqrt

from convexdet._core.base.status cimport LIMIT, NUMERICAL, OPTIMAL, RUNNING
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
from convexdet._core.fits.triangle cimport delete_column
from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.cholesky cimport cholesky, cholesky_solve, solve_upper_transposed_block
from convexdet._core.linalg.vectors cimport axpy, copy, dot_abs

cdef double ROUNDING = 4 * DBL_EPSILON
# The share of the diagonal that is added to give dependent members a factor. It slows the steps along
# eigenvalues that are smaller, so it grows only if it must.
cdef double LEAST_SOFTNESS = 2e-14, MOST_SOFTNESS = 1e-10, SOFTENING = 16.0
cdef Py_ssize_t ROUNDS_PER_VARIABLE = 3, SPARE_ROUNDS = 50  # more means that rounding makes them cycle
cdef double URGENT = 0.7  # of the largest urge: the least that releases a variable, once leaps have failed
# A new factor of m members costs about as much as m / 24 sweeps, or as many deletions from the old one.
cdef Py_ssize_t MEMBERS_PER_UPDATE = 24


@cython.final
cdef class Pivots:
    cdef int reserve(self, Py_ssize_t capacity, Arena memory) except -1 nogil:
        self.capacity, self.R = capacity, memory.doubles(capacity * capacity)
        self.members = <Member*>memory.allocate(capacity, sizeof(Member))
        self.pieces = <Pieces*>memory.allocate(capacity, sizeof(Pieces))
        self.is_member, self.saved = memory.flags(capacity), memory.doubles(2 * capacity)
        self.norm, self.stiffness = memory.doubles(capacity), memory.doubles(capacity)
        self.gradient, self.noise = memory.doubles(capacity), memory.doubles(capacity)
        self.x, self.newton = memory.doubles(capacity), memory.doubles(capacity)
        return 0

    cdef Status minimize(
        self, Quadratic quadratic, const Pieces* pieces, double* point, Monitor monitor
    ) except RAISED nogil:
        """Move the point, where the gradient was taken, to the least one. RUNNING means success."""
        cdef Status status
        self.quadratic = quadratic
        self.begin(pieces, point)
        for _ in range(SPARE_ROUNDS + ROUNDS_PER_VARIABLE * quadratic.size):
            status = self.walk() if self.is_timid else self.leap()
            if status == OPTIMAL:
                self.finish(pieces, point)
                return RUNNING
            if status != RUNNING:
                return status
            if monitor.poll():
                return LIMIT
        return NUMERICAL

    cdef inline Py_ssize_t coefficient(self, Py_ssize_t j) noexcept nogil:
        return j if self.quadratic.chosen == NULL else self.quadratic.chosen[j]

    cdef void begin(self, const Pieces* pieces, const double* point) noexcept nogil:
        cdef Py_ssize_t j, k, own
        self.count, self.is_settled = 0, False
        self.softness = LEAST_SOFTNESS if self.may_be_singular else 0.0
        for j in range(self.quadratic.size):
            own = self.coefficient(j)
            self.pieces[j], self.x[j], self.is_member[j] = pieces[own], 0.0, False
            for k in range(pieces[own].edges):
                self.pieces[j].edge[k] -= point[own]
                if k and self.pieces[j].edge[k] <= self.pieces[j].edge[k - 1]:  # rounding has joined two
                    self.pieces[j].edge[k] = nextafter(self.pieces[j].edge[k - 1], INFINITY)
            self.gradient[j], self.stiffness[j] = self.quadratic.gradient[own], self.quadratic.stiffness[own]
            self.noise[j] = ROUNDING * fabs(self.gradient[j])
            self.norm[j] = sqrt(self.quadratic.gram[j * self.quadratic.pitch + j] + self.stiffness[j])

    cdef void finish(self, const Pieces* pieces, double* point) noexcept nogil:
        """Take the step. What is at an end of its piece but for the point's rounding goes exactly there."""
        cdef Py_ssize_t j, own
        cdef int piece
        cdef double below, above, blur = self.blur
        for j in range(self.quadratic.size):
            blur += ROUNDING * self.norm[j] * fabs(point[self.coefficient(j)])
        for j in range(self.quadratic.size):
            own, piece = self.coefficient(j), piece_of(self.pieces + j, self.x[j])
            below = self.x[j] - piece_start(self.pieces + j, piece)
            above = piece_end(self.pieces + j, piece) - self.x[j]
            if above == 0.0 or 0.0 < above * self.norm[j] <= blur:
                point[own] = piece_end(pieces + own, piece)
            elif 0.0 < below * self.norm[j] <= blur:
                point[own] = piece_start(pieces + own, piece)
            else:
                point[own] += self.x[j]

    cdef inline void move(self, Py_ssize_t j, double place) noexcept nogil:
        cdef double amount = place - self.x[j]
        axpy(self.quadratic.size, amount, self.quadratic.gram + j * self.quadratic.pitch, self.gradient)
        self.gradient[j] += amount * self.stiffness[j]
        self.x[j] = place

    cdef inline double urge(self, Py_ssize_t j) noexcept nogil:
        """The slope down which a variable can go, beyond its rounding and in units of its norm, if any."""
        cdef double slope = fabs(least_slope(self.pieces + j, self.x[j], self.gradient[j]))
        slope -= self.noise[j]
        return slope / self.norm[j] - self.blur if slope > 0.0 else 0.0

    cdef Py_ssize_t sweep(self, double share) noexcept nogil:
        """Minimize along the variables with this share of the largest urge; count changes of piece."""
        cdef Py_ssize_t j, switched = 0
        cdef double best, least = DBL_MIN
        self.blur = ROUNDING * dot_abs(self.quadratic.size, self.norm, self.x)
        for j in range(self.quadratic.size if share else 0):
            least = max(least, 0.0 if self.is_member[j] else share * self.urge(j))
        for j in range(self.quadratic.size):
            if not (share and self.is_member[j]) and self.urge(j) >= least:
                best = least_point(self.pieces + j, self.x[j], self.gradient[j], self.norm[j] ** 2)
                switched += place_of(self.pieces + j, best) != place_of(self.pieces + j, self.x[j])
                self.move(j, best)
        return switched

    cdef bint enrol(self) noexcept nogil:
        """Make members of just the variables that are inside a piece. False means that no factor exists."""
        cdef Py_ssize_t j, k
        for k in range(self.count):
            j = self.members[k].variable
            self.members[k] = member_at(self.pieces + j, j, self.x[j])
        if not self.dismiss():
            return False
        cdef Py_ssize_t kept = self.count
        for j in range(self.quadratic.size):
            if not self.is_member[j] and self.norm[j] > 0.0:
                if not is_on_edge(self.pieces + j, piece_of(self.pieces + j, self.x[j]), self.x[j]):
                    self.members[self.count] = member_at(self.pieces + j, j, self.x[j])
                    self.is_member[j], self.count = True, self.count + 1
        return self.extend_factor(kept)

    cdef bint extend_factor(self, Py_ssize_t kept) noexcept nogil:
        """Add the columns of the members after the first ``kept``."""
        cdef Py_ssize_t i, k, j, ld = self.capacity, added = self.count - kept
        cdef const double* row
        cdef double* border = self.R + kept
        cdef double* corner = border + kept * ld
        for i in range(self.count):
            j = self.members[i].variable
            row = self.quadratic.gram + j * self.quadratic.pitch
            for k in range(max(i, kept), self.count):
                self.R[i * ld + k] = row[self.members[k].variable]
            if i >= kept:
                self.R[i * ld + i] = (1.0 + self.softness) * (row[j] + self.stiffness[j])
        if kept and added:
            solve_upper_transposed_block(kept, added, self.R, ld, border, ld)
            gemm(True, False, added, added, kept, -1.0, border, ld, NULL, border, ld, corner, ld, True)
        if cholesky(added, corner, ld):
            return True
        self.softness *= SOFTENING
        return 0.0 < self.softness <= MOST_SOFTNESS and self.extend_factor(0)

    cdef bint dismiss(self) noexcept nogil:
        """Remove the members that are at an end of their piece."""
        cdef Py_ssize_t j, k, kept = 0, count = self.count
        for k in range(count):
            j = self.members[k].variable
            self.is_member[j] = self.members[k].low < self.x[j] < self.members[k].high
            kept += self.is_member[j]
        cdef bint updates = count - kept <= 1 + count // MEMBERS_PER_UPDATE
        self.count = 0
        for k in range(count):
            if self.is_member[self.members[k].variable]:
                self.members[self.count] = self.members[k]
                self.count += 1
            elif updates:
                delete_column(self.count + count - k, self.R, self.capacity, self.count, NULL)
        return updates or self.extend_factor(0)

    cdef double find_step(self) noexcept nogil:
        """Set the members' Newton step, and return the share of it that keeps all on their pieces."""
        cdef Py_ssize_t k
        cdef double x, length = 1.0
        for k in range(self.count):
            self.newton[k] = -self.gradient[self.members[k].variable] - self.members[k].slope
        cholesky_solve(self.count, self.R, self.capacity, self.newton)
        for k in range(self.count):
            x = self.x[self.members[k].variable]
            if not self.members[k].low <= x + self.newton[k] <= self.members[k].high:
                length = min(length, (self.confined(k, 1.0) - x) / self.newton[k])
        return length

    cdef inline double confined(self, Py_ssize_t k, double length) noexcept nogil:
        """Where a member goes along its step. It stops at the end of its piece, or within rounding of it."""
        cdef Member member = self.members[k]
        cdef double change = length * self.newton[k], wanted = self.x[member.variable] + change
        cdef double reach = self.blur / self.norm[member.variable] + ROUNDING * fabs(change)
        if change < 0.0:
            return member.low if wanted <= member.low + reach else wanted
        return member.high if wanted >= member.high - reach else wanted

    cdef Status leap(self) noexcept nogil:
        """A round that changes many members at once. It need not descend: then it is undone, and the last."""
        cdef Py_ssize_t size = self.quadratic.size, sweeps = size // MEMBERS_PER_UPDATE
        cdef double* start = self.saved
        cdef double* earlier = self.saved + size
        copy(size, self.x, start)
        copy(size, self.gradient, earlier)
        if self.sweep(0.0) == 0 and self.is_settled:
            return OPTIMAL
        while sweeps and self.sweep(0.0):
            sweeps -= 1
        self.is_settled = self.enrol() and self.stop_strays()
        if not self.is_settled or fall(size, self.pieces, start, self.x, earlier) + fall(
            size, self.pieces, start, self.x, self.gradient
        ) < 0.0:  # the trapezoid rule is exact for a quadratic
            copy(size, start, self.x)
            copy(size, earlier, self.gradient)
            self.is_timid, self.is_settled = True, False
        return RUNNING

    cdef bint stop_strays(self) noexcept nogil:
        """Leave at the ends of their pieces all that would pass them, until the others' step can be whole."""
        cdef Py_ssize_t k
        cdef double place
        cdef bint is_whole = False
        while not is_whole:
            is_whole = self.find_step() == 1.0
            for k in range(self.count):
                place = self.confined(k, 1.0)
                if is_whole or place == self.members[k].low or place == self.members[k].high:
                    self.move(self.members[k].variable, place)
            if not self.dismiss():
                return False
        return True

    cdef Status walk(self) noexcept nogil:
        """A round that is sure to descend: a few variables join, and each stray is left where it stops."""
        cdef Py_ssize_t k, count
        cdef double length = 0.0
        if self.is_settled and self.sweep(URGENT) == 0:
            return OPTIMAL
        if not self.enrol():
            return NUMERICAL
        while length < 1.0:
            length, count = self.find_step(), self.count
            for k in range(count):
                self.move(self.members[k].variable, self.confined(k, length))
            if not self.dismiss() or length < 1.0 and self.count == count:
                return NUMERICAL
        self.is_settled = True
        return RUNNING


cdef inline Member member_at(const Pieces* pieces, Py_ssize_t variable, double x) noexcept nogil:
    cdef int piece = piece_of(pieces, x)
    return Member(variable, piece_start(pieces, piece), piece_end(pieces, piece), pieces.slope[piece])
