"""The linear algebra that the pivoting rules need, whatever the storage."""

from convexdet._core.linalg.simd cimport Target, vectorized


cdef class Basis:
    """A nonsingular choice B of columns of M = [A, -I], whose variables v = (x, z) satisfy M v = 0.

    The tableau T = -inv(B) M gives the basic variables in terms of the others. Every vector has one entry
    per variable, so no caller knows in what order a basis keeps its own.
    """

    cdef Py_ssize_t factor(self, double least_pivot) except -1 nogil:
        """Factor the flagged variables, which number at most the rows. Returns how many flags it changed.

        A variable that offers no pivot above ``least_pivot`` is dropped, and row variables fill the gaps.
        """
        return 0

    cdef void column(self, Py_ssize_t entering, Vector* out) noexcept nogil:
        """out = T[:, entering], at the basic variables."""

    cdef void respond(self, const Vector* change, Vector* out) noexcept nogil:
        """out = T change, for a listed change of nonbasic variables."""

    cdef void row(self, Py_ssize_t leaving, Vector* out) noexcept nogil:
        """out = T[leaving, :], at the nonbasic variables."""

    cdef double overlaps(self, Vector* out) noexcept nogil:
        """out = inv(B) r, where r is the row of inv(B) that ``row`` last used. Returns r' r."""
        return 0.0

    cdef double settle(self, double* value) noexcept nogil:
        """Move the basic values so that M value = 0. Returns the largest move; a second call refines."""
        return 0.0

    cdef double price(self, double* dual) noexcept nogil:
        """dual -= M' y, for the y that cancels the basic entries. Returns max |y|; a second call refines."""
        return 0.0

    cdef int exchange(self, Py_ssize_t entering, Py_ssize_t leaving, double pivot) except -1 nogil:
        """Swap two variables; ``pivot`` is their entry of T. Returns 1 if ``factor`` must follow."""
        return 0

    cdef void clear_basic(self, double* x) noexcept nogil:
        clear_flagged(self.length, self.is_basic, x)


cdef vectorized clear_flagged(Py_ssize_t size, const signed char* flag, Target x) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        x[j] = 0.0 if flag[j] else x[j]
