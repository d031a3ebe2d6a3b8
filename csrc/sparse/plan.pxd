from convexdet._core.ordering.graph cimport Graph
from convexdet._core.sparse.tree cimport EliminationTree


cpdef EliminationTree plan_elimination(Graph bipartite, int columns)
cdef double factor_cost(EliminationTree tree) noexcept
cdef double solve_cost(EliminationTree tree) noexcept
