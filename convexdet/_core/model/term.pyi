class SmoothTerm:
    count: int
    is_quadratic: bool
