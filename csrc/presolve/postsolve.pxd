from convexdet._core.presolve.work cimport Step


# A point of the program at some stage of its reduction, by the original numbering of the variables.
cdef struct Point:
    double* value
    double* dual
    signed char* state
    bint has_basis  # without one the states are scratch, and the signs of the duals take their place
    bint is_ray  # limits count as zero, and so do costs: the values are a direction, the duals Farkas's


cdef void undo_steps(const Step* step, Point* point) noexcept nogil
