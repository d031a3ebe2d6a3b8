"""The Newton step of the *free* coefficients, those inside a piece, by conjugate gradients."""

cimport cython
from libc.math cimport sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.vectors cimport dot, multiply_entries

cdef double MOST_STRAYS = 0.1  # the share of the coefficients that may pass their limits before it stops
cdef double LIGHT = 6.0  # times the column that ranks last within the number of rows


@cython.final
cdef class FreeSet(Conjugate):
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
        cdef double length = 1.0, unconfined = 1.0
        for k in range(self.count):
            if self.step[k] < self.least[k] or self.step[k] > self.most[k]:
                unconfined = min(unconfined, (self.most[k] if self.step[k] > 0.0 else self.least[k]) / self.step[k])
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
        cdef double energy = self.columns.multiply(self.search, &self.image) + dot(n, self.search, self.response)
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
