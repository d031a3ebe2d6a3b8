from convexdet._core.base.monitor cimport Monitor
from convexdet._core.model.program cimport Program, Solution


cdef bint is_tall(Program program) noexcept
cdef Solution basis_from_few_rows(Program program, Monitor monitor)
