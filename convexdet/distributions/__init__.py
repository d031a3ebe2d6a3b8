"""What prior information says about a distribution on finitely many points."""

from convexdet.distributions._results import Bounds, CdfBounds, Distribution
from convexdet.distributions._set import DistributionSet

__all__ = ["Bounds", "CdfBounds", "Distribution", "DistributionSet"]
