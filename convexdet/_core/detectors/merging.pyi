from convexdet._core.detectors.statement import Statement
from convexdet._inputs import FloatArray

class Merger:
    statement: Statement
    def expand(self, class_T: FloatArray) -> tuple[FloatArray, FloatArray]: ...

def merge_outcomes(whole: Statement) -> Merger | None: ...
