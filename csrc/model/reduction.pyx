"""A smaller linear program that stands for another."""


cdef class Reduction:
    cpdef Solution restore(self, Solution reduced_solution):
        """The original's solution, with its basis or certificate. The caller checks it on the original."""
        raise NotImplementedError
