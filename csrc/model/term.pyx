"""The interface of smooth terms, shared by the interior-point and Newton loops."""


cdef class SmoothTerm:
    """``count`` convex functions of one variable each, with continuous slopes.

    ``is_quadratic`` promises constant curvatures, which spares the loops their line search.
    """

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        """Evaluate function ``first + k`` at ``point[k]`` into entry k of the outputs, for k below ``size``.

        Outside its domain a function's value is +inf.
        """
        with gil:
            raise NotImplementedError
