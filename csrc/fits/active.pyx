"""The least point of a convex quadratic plus hinges, by a dual active-set method.

It is Goldfarb and Idnani's (Math. Programming 27, 1983), with multipliers bounded on both sides. The point
always minimizes the quadratic plus the multipliers' linear terms. A hinge whose multiplier does not suit the
side that the point is on has it moved, while the *members* stay on their kinks, until it reaches its own kink
or its slope.

With H = R' R and N the members' normals, J = inv(R) Q for an orthogonal Q such that J' N = [T; 0], T
triangular.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy

from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, RUNNING
from convexdet._core.fits.hinges cimport along, distance, side_slope
from convexdet._core.fits.triangle cimport delete_column
from convexdet._core.linalg.blas cimport gemv_transposed
from convexdet._core.linalg.cholesky cimport (
    cholesky_solve,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, scale

cdef enum:
    ACTIVE = -1
    VISITS = 20  # for each hinge and coefficient; more means that rounding is making the method cycle
    SEARCHED = 4  # hinges for each coefficient, whose distances cost about as much as a step
cdef double PARALLEL = 1e-24  # the squared sine under which a normal lies in the span of the members'


@cython.final
cdef class ActiveSet:
    cdef void reset(self) noexcept nogil:
        """Forget the members, as the triangle has changed. The multipliers remain, as a warm start."""
        cdef Py_ssize_t place
        for place in range(self.count):
            self.settled[self.members[place]] = 0
        self.count, self.has_basis = 0, False

    cdef Status minimize(
        self, const double* start, const double* gradient, double* point, Monitor monitor
    ) except RAISED nogil:
        """Set ``point`` for the quadratic with this gradient at ``start``. RUNNING means success."""
        cdef Py_ssize_t k
        self.point, self.changes = point, self.changes + 1
        self.make_room()
        self.leave_start(start, gradient)
        if not self.return_to_members():
            self.reset()
            self.leave_start(start, gradient)
        for _ in range(VISITS * (self.hinges.count + self.n)):
            k = self.most_violated()
            if k < 0:
                self.return_to_members()
                self.snap()
                return RUNNING
            if monitor.poll():
                return LIMIT
            if self.enforce(k) == INFEASIBLE:
                return INFEASIBLE
        return NUMERICAL

    cdef int make_room(self) except -1 nogil:
        cdef Py_ssize_t* earlier = self.settled
        cdef Py_ssize_t n = self.n
        if self.members == NULL:
            self.members = self.hinges.memory.indices(n)
            self.basis, self.coupling = self.hinges.memory.doubles(n * n), self.hinges.memory.doubles(n * n)
            self.sizes, self.image = self.hinges.memory.doubles(n), self.hinges.memory.doubles(n)
            self.primal_change = self.hinges.memory.doubles(n)
            self.dual_change = self.hinges.memory.doubles(n)
        if self.hinges.capacity > self.capacity:
            self.settled = self.hinges.memory.indices(self.hinges.capacity)
            if self.capacity:
                memcpy(self.settled, earlier, self.capacity * sizeof(Py_ssize_t))
            self.capacity = self.hinges.capacity
        return 0

    cdef void leave_start(self, const double* start, const double* gradient) noexcept nogil:
        """Go to the least point for the present multipliers."""
        cdef Py_ssize_t j
        copy(self.n, gradient, self.primal_change)
        self.hinges.add_multipliers(self.primal_change)
        cholesky_solve(self.n, self.triangle.R, self.n, self.primal_change)
        for j in range(self.n):
            self.point[j], self.sizes[j] = start[j], fabs(start[j])
        self.move(1.0)

    cdef bint return_to_members(self) noexcept nogil:
        """Put the members back on their kinks, and say whether their multipliers can bear it."""
        cdef Py_ssize_t place
        cdef Hinge* member
        cdef double wanted
        cdef bint within = True
        for place in range(self.count):
            self.image[place] = distance(self.hinges.items + self.members[place], self.n, self.point)
        solve_upper_transposed(self.count, self.coupling, self.n, self.image)
        clear(self.n, self.primal_change)
        gemv_transposed(self.count, self.n, 1.0, self.basis, self.n, self.image, self.primal_change)
        self.move(1.0)
        solve_upper(self.count, self.coupling, self.n, self.image)
        for place in range(self.count):
            member = self.hinges.items + self.members[place]
            wanted = member.multiplier + self.image[place]
            member.multiplier = min(max(wanted, member.left), member.right)
            within = within and member.multiplier == wanted
        return within

    cdef Py_ssize_t most_violated(self) noexcept nogil:
        """Among a few hinges from where the last search ended, or as many as it takes to find one."""
        cdef Py_ssize_t seen, k = self.last_seen, worst = -1
        cdef Hinge* hinge
        cdef double t, score, best = -1.0
        for seen in range(self.hinges.count):
            if worst >= 0 and seen >= SEARCHED * self.n:
                self.last_seen = k
                break
            k = k + 1 if k + 1 < self.hinges.count else 0
            if self.settled[k] == ACTIVE or self.settled[k] == self.changes:
                continue
            hinge = self.hinges.items + k
            t = distance(hinge, self.n, self.point)
            if hinge.multiplier != (hinge.right if t > 0.0 else hinge.left):
                score = fabs(t) * (self.triangle.norm[hinge.variable] if hinge.normal == NULL else 1.0)
                if score > best and fabs(t) > self.hinges.rounding(hinge, self.sizes):
                    worst, best = k, score
        return worst

    cdef Status enforce(self, Py_ssize_t k) noexcept nogil:
        """Move hinge k's multiplier until it suits, dropping each member whose own runs out on the way."""
        cdef Hinge* hinge = self.hinges.items + k
        cdef Hinge* member
        cdef double sign = copysign(1.0, distance(hinge, self.n, self.point))
        cdef double end = hinge.right if sign > 0.0 else hinge.left
        cdef double squares, to_kink, to_end, amount, rate, room
        cdef Py_ssize_t place, leaving
        while True:
            squares = self.find_changes(hinge)
            if squares == 0.0 and self.is_implied(hinge):
                self.settled[k] = self.changes
                return RUNNING
            to_kink = max(sign * distance(hinge, self.n, self.point), 0.0) / squares if squares else INFINITY
            to_end = sign * (end - hinge.multiplier)
            amount, leaving = min(to_kink, to_end), -1
            for place in range(self.count):
                member, rate = self.hinges.items + self.members[place], -sign * self.dual_change[place]
                room = ((member.right if rate > 0.0 else member.left) - member.multiplier) / rate
                if rate != 0.0 and room < amount:
                    amount, leaving = max(room, 0.0), place
            if not amount < INFINITY:
                return INFEASIBLE
            self.changes += 1
            self.move(sign * amount if squares else 0.0)
            hinge.multiplier += sign * amount
            for place in range(self.count):
                member = self.hinges.items + self.members[place]
                member.multiplier -= sign * amount * self.dual_change[place]
            if leaving < 0:
                break
            member = self.hinges.items + self.members[leaving]
            member.multiplier = member.right if sign * self.dual_change[leaving] < 0.0 else member.left
            self.drop(leaving)
        if to_kink <= to_end:
            self.add(k, squares)
        else:
            hinge.multiplier = end
        return RUNNING

    cdef double find_changes(self, const Hinge* hinge) noexcept nogil:
        """How the point, the members' multipliers and (returned) the distance fall per unit multiplier."""
        cdef Py_ssize_t i, n = self.n, free = self.n - self.count
        if not self.has_basis:
            clear(n * n, self.basis)
            for i in range(n):
                self.basis[i * n + i] = 1.0
            solve_upper_transposed_block(n, n, self.triangle.R, n, self.basis, n)
            self.has_basis = True
        for i in range(n):
            self.image[i] = along(hinge, n, self.basis + i * n)
        cdef double* outside = self.image + self.count
        clear(n, self.primal_change)
        gemv_transposed(free, n, 1.0, self.basis + self.count * n, n, outside, self.primal_change)
        copy(self.count, self.image, self.dual_change)
        solve_upper(self.count, self.coupling, n, self.dual_change)
        cdef double squares = dot(free, outside, outside)
        return squares if squares > PARALLEL * dot(n, self.image, self.image) else 0.0

    cdef bint is_implied(self, const Hinge* hinge) noexcept nogil:
        """Whether a hinge that depends on the members is off its kink only by their rounding."""
        cdef double t = distance(hinge, self.n, self.point), noise = self.hinges.rounding(hinge, self.sizes)
        cdef Py_ssize_t place
        cdef Hinge* member
        for place in range(self.count):
            member = self.hinges.items + self.members[place]
            t -= self.dual_change[place] * distance(member, self.n, self.point)
            noise += fabs(self.dual_change[place]) * self.hinges.rounding(member, self.sizes)
        return fabs(t) <= noise

    cdef void move(self, double amount) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.n):
            self.point[j] -= amount * self.primal_change[j]
            self.sizes[j] = max(self.sizes[j], fabs(self.point[j]))

    cdef void add(self, Py_ssize_t k, double squares) noexcept nogil:
        """Reflect the free columns of J so that only the first of them meets the new member's normal."""
        cdef Py_ssize_t i, n = self.n, place = self.count
        cdef double diagonal = -copysign(sqrt(squares), self.image[place])
        self.image[place] -= diagonal
        axpy(n, -diagonal, self.basis + place * n, self.primal_change)
        scale(n, 1.0 / (diagonal * self.image[place]), self.primal_change)
        for i in range(place, n):
            axpy(n, self.image[i], self.primal_change, self.basis + i * n)
        for i in range(place):
            self.coupling[i * n + place] = self.image[i]
        self.coupling[place * n + place] = diagonal
        self.members[place], self.settled[k], self.count = k, ACTIVE, place + 1

    cdef void drop(self, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t i
        delete_column(self.count, self.coupling, self.n, place, self.basis)
        self.settled[self.members[place]], self.count = 0, self.count - 1
        for i in range(place, self.count):
            self.members[i] = self.members[i + 1]

    cdef void snap(self) noexcept nogil:
        """Put exactly on its kink each coefficient that is there but for rounding."""
        cdef Py_ssize_t k
        cdef Hinge* hinge
        cdef double t
        for k in range(self.hinges.count):
            hinge = self.hinges.items + k
            if hinge.normal != NULL:
                continue
            t = distance(hinge, self.n, self.point)
            if self.settled[k] == ACTIVE or self.settled[k] == self.changes or (
                fabs(t) <= self.hinges.rounding(hinge, self.sizes) or fabs(side_slope(hinge, t)) == INFINITY
            ):
                self.point[hinge.variable] = hinge.position


cdef ActiveSet new_active_set(Hinges hinges, Triangle triangle):
    cdef ActiveSet active = ActiveSet.__new__(ActiveSet)
    active.hinges, active.triangle, active.n, active.last_seen = hinges, triangle, hinges.width, -1
    return active
