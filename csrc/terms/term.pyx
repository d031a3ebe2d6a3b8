"""What the smooth terms share: a change of variable and a weight, and evaluation from Python."""

cimport cython

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport copy, max_abs, maximum

import numpy as np

cdef enum:
    CHUNK = 1024  # points whose changed variable is held on the stack


cdef class Term(SmoothTerm):
    def at(self, points):
        """The values, slopes and curvatures of the first ``len(points)`` functions."""
        cdef Py_ssize_t size = len(points)
        if 0 < self.count < size:
            raise ValueError(f"the term has only {self.count} functions")
        value, slope, curvature = np.empty((3, size))
        self.evaluate(
            0, size, read_doubles(points, size), write_doubles(value, size), write_doubles(slope, size),
            write_doubles(curvature, size),
        )
        return value, slope, curvature


@cython.final
cdef class Scaled(Term):
    """weight * inner(factor * (v - center)), where each parameter is a float or ``count`` of them."""

    cdef Term inner
    cdef tuple owners
    cdef Parameter center, factor, weight

    def __init__(self, Term inner not None, Py_ssize_t count, center, factor, weight):
        self.inner, self.count, self.owners = inner, count, (center, factor, weight)
        self.is_quadratic, self.calls_python = inner.is_quadratic, inner.calls_python
        self.center, self.factor = parameter(center, count), parameter(factor, count)
        self.weight = parameter(weight, count)

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        cdef double[CHUNK] changed
        cdef Py_ssize_t done = 0, part, at
        while done < size:
            part, at = min(size - done, CHUNK), first + done
            change_variable(part, point + done, skip(self.center, at), skip(self.factor, at), changed)
            self.inner.evaluate(at, part, changed, value + done, slope + done, curvature + done)
            apply_chain_rule(
                part, skip(self.factor, at), skip(self.weight, at),
                value + done, slope + done, curvature + done,
            )
            done += part
        return 0


@cython.final
cdef class Stiffened(Term):
    """Another term, whose curvatures are raised to a share of the largest slope or curvature of a block.

    That shortens Newton's steps along directions in which the sum is all but flat, and moves no optimum.
    """

    cdef Term inner
    cdef double share

    def __init__(self, Term inner not None, double share):
        self.inner, self.share, self.count, self.calls_python = inner, share, inner.count, inner.calls_python

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        cdef Py_ssize_t k
        self.inner.evaluate(first, size, point, value, slope, curvature)
        cdef double least = self.share * max(maximum(size, curvature), max_abs(size, slope))
        for k in range(size):
            curvature[k] = max(curvature[k], least)
        return 0


@cython.final
cdef class Callback(Term):
    """A Python function from an array of points to the arrays of their values, slopes and curvatures."""

    cdef object function

    def __init__(self, function):
        self.function, self.calls_python = function, True

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        with gil:
            values, slopes, curvatures = self.function(new_array(point, size))
            copy(size, read_doubles(values, size), value)
            copy(size, read_doubles(slopes, size), slope)
            copy(size, read_doubles(curvatures, size), curvature)
        return 0


cdef Parameter parameter(object given, Py_ssize_t count) except *:
    if isinstance(given, float):
        return Parameter(NULL, given)
    return Parameter(read_doubles(given, count), 0.0)


cdef inline Parameter skip(Parameter given, Py_ssize_t count) noexcept nogil:
    if given.values != NULL:
        given.values += count
    return given


cdef vectorized change_variable(
    Py_ssize_t size, Source point, Parameter center, Parameter factor, Target out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = entry(factor, k) * (point[k] - entry(center, k))


cdef vectorized apply_chain_rule(
    Py_ssize_t size, Parameter factor, Parameter weight, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double both
    for k in range(size):
        both = entry(weight, k) * entry(factor, k)
        value[k] *= entry(weight, k)
        slope[k] *= both
        curvature[k] *= both * entry(factor, k)
