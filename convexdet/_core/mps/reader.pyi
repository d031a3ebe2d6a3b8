from convexdet._core.model.program import Program

LONGEST_LINE: int

class Reader:
    name: str
    line_number: int
    warnings: list[str]
    def __init__(self, fixed: bool, relax: bool, infinity: float) -> None: ...
    def feed(self, piece: bytes) -> None: ...
    def finish(self) -> tuple[Program, bool, str, str]: ...
