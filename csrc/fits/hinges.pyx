"""The piecewise-linear part of a fit: kinked priors, bounds and constraints, all as hinges."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.fits.pieces cimport MOST_EDGES, is_on_edge, piece_of
from convexdet._core.linalg.vectors cimport axpy, copy, dot_abs
from convexdet._core.terms.term cimport Parameter, entry, parameter

import numpy as np

cdef object ndarray = np.ndarray
cdef double ROUNDING = 16 * DBL_EPSILON  # of a distance, per unit of the terms that it sums
cdef double SLIGHT = 1e-9  # a relative breach that no tolerance minds
cdef double BALANCED = 1e-10  # the rounding of a row or of a sum of slopes, relative to its terms


@cython.final
cdef class Hinges:
    cdef Hinge* append(self, bint has_normal, double position, double left, double right) except NULL nogil:
        """Add a hinge, whose variable or normal the caller fills in."""
        cdef Hinge* earlier = self.items
        if self.count == self.capacity:
            self.capacity = 2 * self.capacity + self.width
            self.items = <Hinge*>self.memory.allocate(self.capacity, sizeof(Hinge))
            if self.count:
                memcpy(self.items, earlier, self.count * sizeof(Hinge))
        self.items[self.count] = Hinge(0, NULL, position, left, right, 0.0)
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

    cdef void enter_bounds(self, double* u) noexcept nogil:
        cdef Py_ssize_t k
        cdef Hinge* hinge
        for k in range(self.count):
            hinge = self.items + k
            if hinge.normal == NULL and fabs(side_slope(hinge, distance(hinge, self.width, u))) == INFINITY:
                u[hinge.variable] = hinge.position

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


cdef inline double finite_part(const Hinge* hinge, double t, double tilt) noexcept nogil:
    cdef double slope = side_slope(hinge, t)
    return (slope - tilt) * t if fabs(slope) < INFINITY else 0.0


cdef Hinges new_hinges(object parts, Py_ssize_t lead, Py_ssize_t width, Arena memory):
    """From None, or (kinks, lower, upper, C, row_lower, row_upper, *row_kinks).

    A kink is (position, left, right) for all the coefficients, and a row kink for as many of the first rows
    of C as it has positions. Those and the bounds are floats or arrays, and C may be sparse or None.
    """
    cdef Hinges hinges = Hinges.__new__(Hinges)
    hinges.memory, hinges.width = memory, width
    if parts is None:
        return hinges
    kinks, lower, upper, C, row_lower, row_upper = parts[:6]
    cdef Py_ssize_t p = width - lead, rows = constraint_count(parts)
    cdef const double* normals
    for kink in kinks:
        add_kinks(hinges, p, kink, NULL, lead)
    add_limits(hinges, p, parameter(lower, p), parameter(upper, p), NULL, lead)
    if rows:
        C = C if type(C) is ndarray else np.ascontiguousarray(C.toarray())
        normals = read_doubles(C, rows * p)
        for kink in parts[6:]:
            add_kinks(hinges, len(kink[0]), kink, normals, lead)
        add_limits(hinges, rows, parameter(row_lower, rows), parameter(row_upper, rows), normals, lead)
    return hinges


cdef int add_kinks(Hinges hinges, Py_ssize_t count, kink, const double* C, Py_ssize_t lead) except -1:
    """On the rows of C or, if that is NULL, on the coefficients."""
    cdef Py_ssize_t k, p = hinges.width - lead
    cdef Parameter at = parameter(kink[0], count)
    cdef Parameter left = parameter(kink[1], count), right = parameter(kink[2], count)
    cdef Hinge* hinge
    for k in range(count):
        hinge = hinges.append(C != NULL, entry(at, k), entry(left, k), entry(right, k))
        hinge.variable = lead + k
        if C != NULL:
            copy(p, C + k * p, hinge.normal + lead)
    return 0


cdef Py_ssize_t constraint_count(object parts) except -1:
    return 0 if parts is None or parts[3] is None else len(parts[4])


cdef int add_limits(
    Hinges hinges, Py_ssize_t count, Parameter lower, Parameter upper, const double* C, Py_ssize_t lead
) except -1:
    """On the rows of C or, if that is NULL, on the coefficients."""
    cdef Py_ssize_t k, p = hinges.width - lead
    cdef Hinge* hinge
    cdef double low, high
    for k in range(2 * count):
        low, high = entry(lower, k // 2), entry(upper, k // 2)
        if k % 2 and low != high < INFINITY:
            hinge = hinges.append(C != NULL, high, 0.0, INFINITY)
        elif k % 2 == 0 and low > -INFINITY:
            hinge = hinges.append(C != NULL, low, -INFINITY, INFINITY if low == high else 0.0)
        else:
            continue
        hinge.variable = lead + k // 2
        if C != NULL:
            copy(p, C + k // 2 * p, hinge.normal + lead)
    return 0


cdef Pieces* new_pieces(Hinges hinges) except NULL:
    """Hinges on single coefficients, gathered into one piecewise-linear function for each."""
    cdef Pieces* everything = <Pieces*>hinges.memory.allocate(hinges.width, sizeof(Pieces))
    cdef Py_ssize_t k
    for k in range(hinges.count):
        if hinges.items[k].normal != NULL or everything[hinges.items[k].variable].edges == MOST_EDGES:
            raise ValueError("these hinges do not separate into a few for each coefficient")
        add_hinge(everything + hinges.items[k].variable, hinges.items + k)
    return everything


cdef void add_hinge(Pieces* pieces, const Hinge* hinge) noexcept nogil:
    cdef int k, place = piece_of(pieces, hinge.position)
    if not is_on_edge(pieces, place, hinge.position):
        for k in range(pieces.edges, place, -1):
            pieces.edge[k], pieces.slope[k + 1] = pieces.edge[k - 1], pieces.slope[k]
        pieces.edge[place], pieces.slope[place + 1] = hinge.position, pieces.slope[place]
        pieces.edges += 1
    for k in range(pieces.edges + 1):
        pieces.slope[k] += hinge.left if k <= place else hinge.right


def hinge_rows(parts, Py_ssize_t width):
    """The same hinges as arrays (normals, position, left, right)."""
    cdef Hinges hinges = new_hinges(parts, 0, width, Arena.__new__(Arena))
    cdef Py_ssize_t k, count = hinges.count
    normals, figures = np.zeros((count, width)), np.empty((3, count))
    cdef double* rows = write_doubles(normals, count * width)
    cdef double* values = write_doubles(figures, 3 * count)
    cdef Hinge hinge
    for k in range(count):
        hinge = hinges.items[k]
        values[k], values[count + k], values[2 * count + k] = hinge.position, hinge.left, hinge.right
        if hinge.normal == NULL:
            rows[k * width + hinge.variable] = 1.0
        else:
            copy(width, hinge.normal, rows + k * width)
    return normals, figures[0], figures[1], figures[2]


def are_plainly_met(limits, coef):
    """Whether the bounds hold, and dense constraints do but for a slight share of their limits or terms."""
    lower, upper, C, row_lower, row_upper = limits[:]  # a plain tuple unpacks quicker
    cdef Py_ssize_t k, p = len(coef), rows = len(row_lower)
    cdef const double* x = read_doubles(coef, p)
    cdef const double* low = read_doubles(lower, p)
    cdef const double* high = read_doubles(upper, p)
    for k in range(p):
        if not low[k] <= x[k] <= high[k]:
            return False
    if not rows or type(C) is not ndarray:
        return not rows
    cdef const double* normals = read_doubles(C, rows * p)
    cdef double value, nearest
    low, high = read_doubles(row_lower, rows), read_doubles(row_upper, rows)
    for k in range(rows):
        value = dot(p, normals + k * p, x)
        nearest = min(max(value, low[k]), high[k])
        # Drifted coefficients have large terms, which count only where the limit gives no scale.
        if not fabs(value - nearest) <= SLIGHT * (fabs(nearest) or dot_abs(p, normals + k * p, x)):
            return False
    return True


def are_balanced(kinks, C, coef):
    """Whether the slopes of these kinks on the rows of C can sum to zero, but for a slight share."""
    cdef Py_ssize_t k, rows = len(C), p = len(coef)
    cdef const double* normals = read_doubles(C, rows * p)
    cdef const double* x = read_doubles(coef, p)
    cdef Parameter at, left, right
    cdef double t, reach = 0.0, below = 0.0, above = 0.0, slack
    for k in range(rows):
        reach = max(reach, BALANCED * dot_abs(p, normals + k * p, x))
    for kink in kinks:
        at, left, right = parameter(kink[0], rows), parameter(kink[1], rows), parameter(kink[2], rows)
        for k in range(rows):
            t = dot(p, normals + k * p, x) - entry(at, k)
            slack = BALANCED * (entry(right, k) - entry(left, k))
            below += entry(right if t > reach else left, k) - slack
            above += entry(left if t < -reach else right, k) + slack
    return below <= 0.0 <= above
