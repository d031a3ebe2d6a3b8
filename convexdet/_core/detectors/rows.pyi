from convexdet._core.base.monitor import Monitor
from convexdet._core.detectors.design import Design

def solve_design(design: Design, monitor: Monitor) -> int: ...
