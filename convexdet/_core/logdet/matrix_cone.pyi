from convexdet._core.logdet.cone import Cone
from convexdet._core.logdet.structure import Structure
from convexdet._inputs import FloatArray

class MatrixCone(Cone):
    def __init__(self, structure: Structure, C: FloatArray, sign: float, T: FloatArray | None) -> None: ...
