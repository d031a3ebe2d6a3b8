from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Matrix


# Some consecutive rows. `entries` is room for them, `pitch` to a row.
cdef struct Block:
    Py_ssize_t first, count
    double* entries


cdef class Design:
    cdef Matrix A
    cdef Arena memory
    cdef tuple owners
    cdef Py_ssize_t rows, width
    cdef Py_ssize_t pitch  # the width, padded to whole cache lines
    cdef Py_ssize_t lead  # 1 if the intercept's column comes before those of A, else 0
    cdef Py_ssize_t anchor  # the column against which the others are centred, or -1
    cdef bint loads_rows  # whether its products need the room in a block
    cdef double row_length  # the mean number of stored entries in a row
    cdef const double* ones  # the intercept's column, if it is not all ones
    cdef const double* target  # or NULL
    cdef double* center

    cdef int choose_centers(self, bint any_column) except -1 nogil
    cdef void load(self, Block block) noexcept nogil
    cdef void gather(
        self, Block block, const Py_ssize_t* columns, Py_ssize_t count, Py_ssize_t pitch
    ) noexcept nogil
    cdef void prefetch(self, Block block, int third) noexcept nogil
    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil
    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil
    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil
    cdef void add_squares(self, const double* weights, double* out) noexcept nogil
    cdef double typical_level(self) noexcept nogil
    cdef void shift_anchor(self, double sign, double* x) noexcept nogil


cdef Design new_design(Matrix A, bint intercept, object ones, object target, bint has_gram, Arena memory)
