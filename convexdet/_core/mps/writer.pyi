from collections.abc import Callable

from convexdet._core.model.program import Program

class Writer:
    def __init__(
        self, program: Program, maximize: bool, rows: bytes, columns: bytes, write: Callable[[str], object]
    ) -> None: ...
    def write_sections(self, infinity: float) -> None: ...

def largest_limit(program: Program) -> float: ...
