"""One module for each area of the library, listing its ``JOBS``."""
