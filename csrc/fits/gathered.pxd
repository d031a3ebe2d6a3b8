from convexdet._core.fits.hinges cimport Hinges
from convexdet._core.fits.posterior cimport Model
from convexdet._core.fits.sweep cimport Sweep


cdef Model new_gathered_model(Sweep sweep, Hinges hinges, bint is_nonnegative)
