from collections.abc import Callable

from convexdet._core.model.term import SmoothTerm
from convexdet._inputs import FloatArray

class Term(SmoothTerm):
    def at(self, points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]: ...

class Scaled(Term):
    def __init__(
        self,
        inner: Term,
        count: int,
        center: float | FloatArray,
        factor: float | FloatArray,
        weight: float | FloatArray,
    ) -> None: ...

class Stiffened(Term):
    def __init__(self, inner: Term, share: float) -> None: ...

class Callback(Term):
    def __init__(
        self, function: Callable[[FloatArray], tuple[FloatArray, FloatArray, FloatArray]]
    ) -> None: ...
