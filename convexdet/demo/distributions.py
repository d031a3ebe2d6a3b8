"""The lecture's maximum-entropy distribution and CDF bounds."""

from collections.abc import Iterator

import numpy as np

from convexdet.demo._items import Figure, Item, Table, Value
from convexdet.distributions import DistributionSet

# Index: the least and the most of the CDF there.
_CDF_BOUNDS = {
    0: (0.0, 0.37856171),
    24: (0.16889516, 0.4),
    49: (0.3, 0.4),
    74: (0.33932310, 0.91660589),
    98: (0.71733070, 1.0),
}


def prior_information() -> DistributionSet:
    return (
        DistributionSet(np.linspace(-1, 1, 100))
        .with_mean(-0.1, 0.1)
        .with_expectation(lambda x: x**2, 0.5, 0.6)
        .with_expectation(lambda x: 3 * x**3 - 2 * x, -0.3, -0.2)
        .with_probability(lambda x: x < 0, 0.3, 0.4)
    )


def run() -> Iterator[Item]:
    yield (
        "X takes 100 equidistant values in [-1, 1]. All that is known: E X is in [-0.1, 0.1],\n"
        "E X^2 in [0.5, 0.6], E(3 X^3 - 2 X) in [-0.3, -0.2], and P(X < 0) in [0.3, 0.4]."
    )
    known = prior_information()
    flattest, envelope = known.max_entropy(), known.cdf_bounds()
    yield Table(
        "The distribution of maximum entropy",
        [
            Value("entropy, nats", flattest.entropy, 4.38629434, 1e-8, 8),
            Value("E X", flattest.expect(known.support), 0.05636172, 1e-8, 8),
        ],
        "reference",
    )
    yield Table(
        "The least and the most of the CDF",
        [
            Value(f"P(X <= {known.support[i]:+.3f})", (envelope.lower[i], envelope.upper[i]), limits, 1e-8, 8)
            for i, limits in _CDF_BOUNDS.items()
        ],
        "reference",
    )
    yield Figure("lecture_max_entropy", "The distribution of maximum entropy", flattest.plot)
    yield Figure("lecture_cdf_envelope", "Bounds on the CDF", envelope.plot)
