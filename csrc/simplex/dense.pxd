from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport DenseMatrix
from convexdet._core.simplex.basis cimport Basis


cdef Basis new_dense_basis(DenseMatrix A, Arena memory)
