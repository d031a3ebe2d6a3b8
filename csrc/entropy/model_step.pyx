"""The Newton step of a dual whose multipliers have a kink at zero, by an active-set method."""

cimport cython
from libc.math cimport hypot

from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.vectors cimport clear

cdef Py_ssize_t CHANGES_PER_LIMIT = 10  # every change descends, so stopping early still leaves a usable step


@cython.final
cdef class ModelStep:
    """Minimizes |W d|² / 2 + sum max(-below (y + d), -above (y + d)) over d.

    That makes the linearized moments E f + W' W d meet their limits. A limit is *held* on its lower side
    (+1, where y + d >= 0) or its upper (-1); the others have y + d = 0. Rotations keep the columns of W that
    are held, taken in ``order``, upper triangular.
    """

    cdef int allocate(self, Arena memory, Py_ssize_t count) except -1:
        self.count = count
        self.below, self.above = memory.doubles(count), memory.doubles(count)
        self.noise = memory.doubles(count)
        self.step, self.target = memory.doubles(count), memory.doubles(count)
        self.image, self.scratch = memory.doubles(count), memory.doubles(count)
        self.order, self.side = memory.indices(count), memory.flags(count)
        return 0

    cdef void solve(self, double* factor, const double* deviation, const double* y) noexcept nogil:
        """``factor`` is W, and is overwritten."""
        cdef Py_ssize_t j
        self.W, self.held = factor, 0
        for j in range(self.count):
            self.step[j], self.side[j] = 0.0, 0
            if y[j] != 0.0:
                self.hold(j, 1 if y[j] > 0.0 else -1)
        for _ in range(CHANGES_PER_LIMIT * self.count):
            self.find_target()
            if self.advance(y) and not self.hold_worst(deviation):
                break

    cdef void hold(self, Py_ssize_t j, signed char side) noexcept nogil:
        self.side[j], self.order[self.held] = side, j
        self.triangulate(self.held)
        self.held += 1

    cdef void triangulate(self, Py_ssize_t place) noexcept nogil:
        """Rotate the rows of W until the column in this place of the order is zero below it."""
        cdef Py_ssize_t i, k, j = self.order[place]
        cdef double* top = self.W + place * self.count
        cdef double* row
        cdef double length, cosine, sine
        for i in range(place + 1, self.count):
            row = self.W + i * self.count
            if row[j] != 0.0:
                length = hypot(top[j], row[j])
                cosine, sine = top[j] / length, row[j] / length
                for k in range(self.count):
                    top[k], row[k] = cosine * top[k] + sine * row[k], cosine * row[k] - sine * top[k]
                row[j] = 0.0

    cdef void find_target(self) noexcept nogil:
        """The step that meets every held limit exactly; ``image`` is W times it."""
        cdef Py_ssize_t i, k, j, n = self.count
        cdef double value
        for j in range(n):
            self.target[j] = 0.0 if self.side[j] else self.step[j]
        clear(n, self.image)
        gemv(n, n, 1.0, self.W, n, self.target, self.image)
        for i in range(self.held):
            j = self.order[i]
            value = self.below[j] if self.side[j] > 0 else self.above[j]
            for k in range(i):
                value -= self.W[k * n + j] * self.image[k]
            value /= self.W[i * n + j]
            self.scratch[i], self.image[i] = value - self.image[i], value
        for i in range(self.held - 1, -1, -1):
            value = self.scratch[i]
            for k in range(i + 1, self.held):
                value -= self.W[i * n + self.order[k]] * self.target[self.order[k]]
            self.target[self.order[i]] = value / self.W[i * n + self.order[i]]

    cdef bint advance(self, const double* y) noexcept nogil:
        """Go to the target and return true, or release the first multiplier that reaches zero on the way."""
        cdef Py_ssize_t i, j, blocking = -1
        cdef double reach, length = 1.0
        for i in range(self.held):
            j = self.order[i]
            if self.side[j] * (y[j] + self.target[j]) < 0.0 and self.below[j] != self.above[j]:
                reach = (y[j] + self.step[j]) / (self.step[j] - self.target[j])
                if reach < length:
                    blocking, length = i, reach
        for j in range(self.count):
            self.step[j] += length * (self.target[j] - self.step[j])
        if blocking < 0:
            return True
        j = self.order[blocking]
        self.step[j], self.side[j] = -y[j], 0
        self.held -= 1
        for i in range(blocking, self.held):
            self.order[i] = self.order[i + 1]
            self.triangulate(i)
        return False

    cdef bint hold_worst(self, const double* deviation) noexcept nogil:
        """Hold the limit that the linearized moments miss by the most deviations, if they miss any."""
        cdef Py_ssize_t j, worst = -1
        cdef double miss, most = 0.0
        cdef double* moved = self.scratch
        clear(self.count, moved)
        gemv_transposed(self.count, self.count, 1.0, self.W, self.count, self.image, moved)
        for j in range(self.count):
            miss = max(self.below[j] - moved[j], moved[j] - self.above[j])
            if not self.side[j] and miss > self.noise[j] and miss > most * deviation[j]:
                worst, most = j, miss / deviation[j]
        if worst >= 0:
            self.hold(worst, 1 if moved[worst] < self.below[worst] else -1)
        return worst >= 0
