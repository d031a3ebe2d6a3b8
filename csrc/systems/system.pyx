"""The linear algebra of an interior-point iteration, as the loop sees it."""


cdef class NewtonSystem:
    """Solves, for the matrix A (m by n) that it was made for,

        [ Dx   A' ] [ u ]   [ r ]
        [ A   -Dz ] [ w ] = [ s ].

    Vectors hold the n column entries, then the m row entries. Both diagonals arrive regularized: positive and
    finite, but anywhere from 1e-20 to 1e30. They are tiny on free columns and on equality rows. The caller
    refines each solve, so a backend drops a pivot that rounding has destroyed and goes on. Analysis and
    allocation belong to the constructor, unless they depend on the diagonal.
    """

    cdef int factor(self, const double* diagonal) except -1 nogil:
        """Factor for (Dx, Dz), which stay in place until the next call; count dropped pivots."""
        with gil:
            raise NotImplementedError

    cdef void solve(self, double* vector) noexcept nogil:
        """Overwrite (r, s) with (u, w)."""

    cdef void solve_within(self, double* vector, double column_goal, double row_goal) noexcept nogil:
        """As ``solve``, where residuals of these sizes in the two blocks do no harm."""
        self.solve(vector)
