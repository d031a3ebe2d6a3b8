"""The piecewise-linear part of a fit: kinked priors, bounds and constraints, all as hinges."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data, read_doubles
from convexdet._core.linalg.vectors cimport axpy, copy, dot_abs

cdef double ROUNDING = 16 * DBL_EPSILON  # of a distance, per unit of the terms that it sums


@cython.final
cdef class Hinges:
    cdef Hinge* append(self, bint has_normal, double position, double left, double right) except NULL nogil:
        """Add a hinge, whose variable or normal the caller fills in."""
        cdef Hinge* earlier = self.items
        if self.count == self.capacity:
            self.capacity = 2 * self.capacity + 8
            self.items = <Hinge*>self.memory.allocate(self.capacity, sizeof(Hinge))
            if self.count:
                memcpy(self.items, earlier, self.count * sizeof(Hinge))
        self.items[self.count] = Hinge(0, NULL, position, left, right, min(max(left, 0.0), right))
        if has_normal:
            self.items[self.count].normal = self.memory.doubles(self.width)
        self.count += 1
        return self.items + self.count - 1

    cdef double rounding(self, const Hinge* hinge, const double* sizes) noexcept nogil:
        """The uncertainty of a hinge's distance, from coefficients of these sizes."""
        if hinge.normal == NULL:
            return ROUNDING * fabs(sizes[hinge.variable])
        return ROUNDING * dot_abs(self.width, hinge.normal, sizes)

    cdef double penalty(self, const double* u) noexcept nogil:
        """The sum of the hinges, leaving out those that are infinite."""
        cdef Py_ssize_t k
        cdef double total = 0.0
        for k in range(self.count):
            total += finite_part(self.items + k, distance(self.items + k, self.width, u), 0.0)
        return total

    cdef double violation(self, const double* u, bint beyond_rounding) noexcept nogil:
        """The largest distance into a forbidden side."""
        cdef Py_ssize_t k
        cdef double t, worst = 0.0
        for k in range(self.count):
            t = distance(self.items + k, self.width, u)
            if fabs(side_slope(self.items + k, t)) == INFINITY:
                worst = max(worst, fabs(t) - (self.rounding(self.items + k, u) if beyond_rounding else 0.0))
        return worst

    cdef double slackness(self, const double* u) noexcept nogil:
        """How far the hinges lie above the lines of their multipliers: zero where those are right for u."""
        cdef Py_ssize_t k
        cdef double t, total = 0.0
        for k in range(self.count):
            t = distance(self.items + k, self.width, u)
            if fabs(t) > self.rounding(self.items + k, u):
                total += finite_part(self.items + k, t, self.items[k].multiplier)
        return total

    cdef void add_multipliers(self, double* gradient) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.count):
            if self.items[k].normal == NULL:
                gradient[self.items[k].variable] += self.items[k].multiplier
            elif self.items[k].multiplier != 0.0:
                axpy(self.width, self.items[k].multiplier, self.items[k].normal, gradient)


cdef inline double side_slope(const Hinge* hinge, double t) noexcept nogil:
    return hinge.right if t > 0.0 else hinge.left


cdef inline double finite_part(const Hinge* hinge, double t, double tilt) noexcept nogil:
    cdef double slope = side_slope(hinge, t)
    return (slope - tilt) * t if fabs(slope) < INFINITY else 0.0


cdef Hinges new_hinges(object arrays, Py_ssize_t lead, Py_ssize_t width, Arena memory):
    """From None, or (variable, position, left, right, C): the variables are the coefficients, then C's rows."""
    cdef Hinges hinges = Hinges.__new__(Hinges)
    hinges.memory, hinges.width = memory, width
    if arrays is None:
        return hinges
    cdef Py_ssize_t k, count = len(arrays[0]), p = width - lead
    cdef const Py_ssize_t* variable = <Py_ssize_t*>array_data(arrays[0], "ilq", sizeof(Py_ssize_t), count, False)
    cdef const double* position = read_doubles(arrays[1], count)
    cdef const double* left = read_doubles(arrays[2], count)
    cdef const double* right = read_doubles(arrays[3], count)
    cdef const double* C = read_doubles(arrays[4], len(arrays[4]) * p)
    cdef Hinge* hinge
    for k in range(count):
        hinge = hinges.append(variable[k] >= p, position[k], left[k], right[k])
        if variable[k] < p:
            hinge.variable = lead + variable[k]
        else:
            copy(p, C + (variable[k] - p) * p, hinge.normal + lead)
    return hinges
