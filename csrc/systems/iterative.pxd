cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.sparse.plan cimport Plan
from convexdet._core.systems.normal cimport NormalMatrix
from convexdet._core.systems.sparse cimport SparseSystem
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class IterativeSystem(NewtonSystem):
    cdef Arena memory
    cdef SparseMatrix A
    cdef Plan plan
    cdef SparseSystem direct  # None until it takes over
    cdef NormalMatrix normal
    cdef bint by_columns  # the lines are A's columns, and the nodes its rows
    cdef Py_ssize_t first_line, first_node  # in a vector of the system
    cdef double diagonal_cost  # of an iteration with no factor, as forecast
    cdef double richness  # of the thinned factor
    cdef Py_ssize_t steps, most_steps  # since the last factorization
    cdef int shortfalls
    cdef object interruption  # what a signal's handler has raised during a solve
    cdef double* residual
    cdef double* search
    cdef double* image
    cdef double* last  # the last rough solution,
    cdef double* last_image  # and its product with the normal matrix
    cdef double* line_work

    cdef int adapt(self) except -1
    cdef double review(self) noexcept
    cdef void reduce(self, double* vector) noexcept nogil
    cdef void descend(self, double* x, double energy_goal, double residual_goal) noexcept nogil
    cdef void heed_signals(self) noexcept with gil
    cdef void recover(self, double* vector) noexcept nogil
