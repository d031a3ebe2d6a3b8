from convexdet._core.linalg.matrix import Matrix

class Plan:
    factor_cost: float
    def __init__(self, A: Matrix, single_use: bool = False, columns_first: bool = False) -> None: ...
