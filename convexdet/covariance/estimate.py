"""What each method hands back."""

from typing import NamedTuple

from convexdet._inputs import FloatArray


class Estimate(NamedTuple):
    precision: FloatArray
    covariance: FloatArray
    converged: bool = True


class UndecidedError(Exception):
    """A solve stopped before it had any point to show."""
