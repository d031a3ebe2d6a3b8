from convexdet._core.model.program cimport Program


cdef Program elastic_program(Program program)
cdef Program recession_program(Program program)
