from convexdet._inputs import AnyMatrix

class Matrix:
    rows: int
    columns: int

def as_core_matrix(A: AnyMatrix) -> Matrix: ...
