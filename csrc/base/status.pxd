cdef enum Status:
    RAISED = -1  # a Python exception is on its way: declare functions `except RAISED nogil`
    OPTIMAL = 0  # 0 to 4 are the values of convexdet.Status
    LIMIT = 1
    INFEASIBLE = 2
    UNBOUNDED = 3
    NUMERICAL = 4
    RUNNING = 5
