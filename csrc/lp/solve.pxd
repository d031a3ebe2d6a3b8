from convexdet._core.base.monitor cimport Monitor
from convexdet._core.model.program cimport Program, Solution


cpdef Solution solve_linear(Program program, Monitor monitor, bint vertex=*, bint geometric=*)
cpdef Solution find_feasible(Program program, Monitor monitor)
cpdef Solution solve_convex(Program program, Monitor monitor, Solution start=*, double beyond=*)
