from convexdet._options import Options, Report

class Monitor:
    tol: float
    iterations: int
    factorizations: int
    objective: float
    gap: float
    primal_residual: float
    dual_residual: float
    max_iter: int
    verbose: bool
    stop_reason: str | None
    def __init__(self, options: Options | None = None) -> None: ...
    @property
    def is_observed(self) -> bool: ...
    def should_stop(self) -> bool: ...
    def report(self) -> Report: ...
