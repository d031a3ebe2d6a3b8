from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.simplex.basis cimport Basis


cdef Basis new_sparse_basis(SparseMatrix A, Arena memory)
