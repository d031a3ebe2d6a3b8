cimport cython

from convexdet._core.interior.iterate cimport Iterate, Point
from convexdet._core.systems.refinement cimport Refinement
from convexdet._core.systems.system cimport NewtonSystem


cdef struct Direction:
    Point change
    double* target  # the change asked of each product s w
    double* pull  # the right side g of H dv - (A' dy, -dy) = g
    double* rhs
    double* answer
    double primal_room, dual_room  # the steps at which a slack, and a multiplier, reaches zero


@cython.final
cdef class NewtonEquations:
    cdef Iterate iterate
    cdef NewtonSystem system
    cdef Refinement refinement
    cdef double* hessian  # H, per variable
    cdef double* diagonal  # (Dx, Dz)
    cdef double* row_compliance  # 1 / H on the rows, 0 where a row is fixed
    cdef double* inverse_slack
    cdef double* inverse_multiplier
    cdef double* kink_weight
    cdef double column_goal, row_goal
    cdef double strength, least_regularization, widest  # the last is the largest size that counts
    cdef double ruined  # a refined solve that misses its goal by this factor is of no use
    cdef bint needs_refinement

    cdef Direction new_direction(self) except *
    cdef int factor(self, double tol) except -1 nogil
    cdef int factor_hessian(self) except -1 nogil
    cdef void solve(self, Direction* direction) noexcept nogil
    cdef void solve_reduced(self, Direction* direction, const double* row_residual) noexcept nogil
    cdef void loosen_goals(self, double target_mu) noexcept nogil
    cdef void refine(self, Direction* direction) noexcept nogil
    cdef bint stiffen(self) noexcept nogil
    cdef void recover_values(self, Direction* direction) noexcept nogil
    cdef void recover_pairs(self, Direction* direction) noexcept nogil
