from convexdet._core.model.term import SmoothTerm
from convexdet._inputs import FloatArray

class Divergence(SmoothTerm):
    def __init__(self, weights: FloatArray) -> None: ...

class Surprise(SmoothTerm):
    def __init__(self, weights: FloatArray) -> None: ...

class Square(SmoothTerm): ...
