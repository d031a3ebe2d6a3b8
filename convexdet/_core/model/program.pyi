import numpy as np
from numpy.typing import NDArray

from convexdet._core.linalg.matrix import Matrix
from convexdet._core.model.term import SmoothTerm
from convexdet._inputs import AnyMatrix, FloatArray

class Program:
    A: Matrix
    rows: int
    columns: int
    offset: float
    column_term: SmoothTerm | None
    row_term: SmoothTerm | None
    def set_kinks(
        self, variable: NDArray[np.intp], position: FloatArray, left: FloatArray, right: FloatArray
    ) -> None: ...

class Solution:
    columns: int
    size: int
    code: int
    objective: float
    has_basis: bool
    x: FloatArray
    row_values: FloatArray
    reduced_costs: FloatArray
    row_duals: FloatArray
    certificate: FloatArray | None
    basis: NDArray[np.int8] | None

def make_program(
    cost: FloatArray,
    A: AnyMatrix | Matrix,
    row_lower: FloatArray,
    row_upper: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
) -> Program: ...
