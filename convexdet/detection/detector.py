"""The result of every design: a randomized decision rule, and how well it does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from convexdet._core.base.arrays import set_fields
from convexdet._core.detectors.bins import draw_open, look_up
from convexdet._core.detectors.scan import worst_entries
from convexdet._core.detectors.tally import responses, rule_of, sure_decisions
from convexdet._inputs import FloatArray, as_array, first_breach
from convexdet._options import Report
from convexdet._result import Result, cached_property, read_only
from convexdet.detection.binning import as_edges
from convexdet.detection.inputs import as_model, as_rule, as_scenarios, deviations, error_loss, is_sets

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, NDArray

    from convexdet.distributions import DistributionSet

_INTEGERS = (int, np.integer)


class Detector(Result):
    """A rule that decides hypothesis i with probability ``T[i, k]`` when it observes outcome k.

    The designs return one. To judge or deploy a rule of your own, call ``Detector(T, P)``.

    Parameters
    ----------
    T : array_like of shape (m, n)
    P : array_like of shape (n, m)
        The model under which D and the error probabilities hold. The ``objective`` is the worst error.

    Attributes
    ----------
    T : ndarray of shape (m, n)
        Entries in [0, 1]; each column sums to 1.
    D : ndarray of shape (m, m)
        ``D[i, j]`` is the probability of deciding i when j is true. Under uncertainty it is the worst case
        of each entry: the largest off the diagonal, the least on it.
    error_probabilities, detection_probabilities : ndarray of shape (m,)
        For each hypothesis, the worst probability of a wrong decision, and of the right one.
    worst_error : float
    objective : float
        What the design minimized.
    least_favorable_prior, least_favorable_P : ndarray or None
        Of a minimax or robust design. Their Bayes error equals ``worst_error``, which proves it optimal.
    regret : ndarray or None
        Of `regret_detector`: each scenario's cost, less its Bayes cost.
    edges : ndarray or None
        Of a `binned` detector.
    report : Report

    Examples
    --------
    >>> from convexdet import minimax_detector
    >>> detector = minimax_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]])
    >>> detector.T.round(3)
    array([[1.   , 0.667, 0.   , 0.   ],
           [0.   , 0.333, 1.   , 1.   ]])
    >>> detector.decide([0, 2, 3])
    array([0, 1, 1])
    """

    _shown = ("T", "D", "worst_error", "objective")

    least_favorable_prior: FloatArray | None = None
    least_favorable_P: FloatArray | None = None
    regret: FloatArray | None = None
    edges: FloatArray | None = None
    report = Report(0, 0, 0.0, 0.0, 0.0, 0.0)
    # Under uncertainty, one of these two gives the worst case of a loss: each scenario's D, or the sets.
    _scenario_D: FloatArray | None = None
    _sets: Sequence[DistributionSet] | None = None
    _decisions: NDArray[np.intc]

    def __init__(self, T: ArrayLike, P: ArrayLike) -> None:
        super().__init__(T=as_rule(T))
        super().__init__(D=self.evaluate(P))

    @cached_property
    def T(self) -> FloatArray:
        """Closed forms keep only `_decisions`, and pay for this matrix if it is asked for."""
        return read_only(rule_of(self._decisions, len(self.D)))

    @cached_property
    def D(self) -> FloatArray:
        """A design for a list of models keeps only `_scenario_D`."""
        assert self._scenario_D is not None
        return read_only(worst_entries(np.ascontiguousarray(self._scenario_D)))

    @cached_property
    def _rows(self) -> FloatArray:
        """T in the order that compiled code reads; a design may have left it in another."""
        return np.ascontiguousarray(self.T)

    @cached_property
    def _sure_decisions(self) -> NDArray[np.intc]:
        """The decision for each outcome, or -1 where that is random.

        Beside a T, the `_decisions` in a pickle of release 0.1 are only the likeliest.
        """
        return sure_decisions(self._rows) if "T" in vars(self) else self._decisions

    @cached_property
    def error_probabilities(self) -> FloatArray:
        return read_only(self._worst_risks(error_loss(len(self.D))))

    @property
    def detection_probabilities(self) -> FloatArray:
        return self.D.diagonal()

    @cached_property
    def objective(self) -> float:
        return self.worst_error

    @cached_property
    def worst_error(self) -> float:
        return float(self.error_probabilities.max())

    @property
    def is_deterministic(self) -> bool:
        return bool(self._sure_decisions.min() >= 0 or np.count_nonzero(self.T) == self.T.shape[1])

    def bias(self, values: ArrayLike) -> FloatArray:
        """For each hypothesis j, the mean of ``values[decision] - values[j]``.

        Under uncertainty it is the bias that is farthest from zero.
        """
        deviation = deviations(values, len(self.D))
        highest, lowest = self._worst_risks(deviation), -self._worst_risks(-deviation)
        return np.where(highest >= -lowest, highest, lowest)

    def mse(self, values: ArrayLike) -> FloatArray:
        """For each hypothesis j, the worst mean of ``(values[decision] - values[j]) ** 2``."""
        return self._worst_risks(deviations(values, len(self.D)) ** 2)

    def mae(self, values: ArrayLike) -> FloatArray:
        """For each hypothesis j, the worst mean of ``abs(values[decision] - values[j])``."""
        return self._worst_risks(np.abs(deviations(values, len(self.D))))

    def evaluate(self, P: ArrayLike) -> FloatArray:
        """The matrix ``T @ P``: this detector's D if the outcomes follow P."""
        D = responses(self._rows, self._sure_decisions, (P,))
        return (self._apply(as_model(P)[None], "P") if D is None else D).squeeze(0)

    def worst_case(self, uncertainty: Any) -> FloatArray:
        """The worst D over a list of matrices P, or over a `DistributionSet` for each hypothesis."""
        is_list = type(uncertainty) in (list, tuple) or getattr(uncertainty, "ndim", 2) == 3
        D = responses(self._rows, self._sure_decisions, uncertainty if is_list else (uncertainty,))
        if D is None and is_sets(uncertainty):
            from convexdet.detection import sets

            return sets.worst_case(self.T, uncertainty)
        if D is None:
            D = self._apply(as_scenarios(uncertainty, "uncertainty"), "uncertainty")
        return worst_entries(D)

    def decide(self, outcomes: ArrayLike, rng: int | np.random.Generator | None = None) -> Any:
        """The hypothesis decided for each outcome, or for each measurement if the detector is `binned`.

        Returns an integer array of the same shape, or one integer. ``rng``, a seed or a ``Generator``, is
        used only for the outcomes on which the detector randomizes.
        """
        table, edges = self._sure_decisions, self.edges
        if edges is None:
            found = look_up(table, None, self._as_outcomes(outcomes))
        else:
            found = look_up(table, edges, outcomes) or look_up(
                table, edges, as_array(outcomes, "measurements", infinite=True)
            )
        decisions, open_count = found or self._refuse_outcomes(np.asarray(outcomes))
        if open_count:
            draw_open(self._rows, np.random.default_rng(rng).random(open_count), decisions)
        return decisions if decisions.ndim else int(decisions)

    def binned(self, edges: ArrayLike) -> Detector:
        """This detector, deciding from raw measurements: outcome k is ``edges[k - 1] < x <= edges[k]``."""
        points, outcomes = as_edges(edges), len(self._sure_decisions)
        if len(points) != outcomes - 1:
            raise ValueError(
                f"edges must have {outcomes - 1} entries for {outcomes} outcomes, but has {len(points)}"
            )
        return new_detector(**vars(self) | {"edges": points.copy()})

    def to_json(self) -> str:
        """Text from which `from_json` restores this detector exactly. Only ``report.seconds`` is left out."""
        from convexdet.detection.storage import write_json

        return write_json(self)

    @staticmethod
    def from_json(text: str | bytes) -> Detector:
        """The detector that `to_json` stored.

        Raises
        ------
        ValueError
            If the text is damaged, or its format is newer than this library's. It names the cause.
        """
        from convexdet.detection.storage import read_json

        return read_json(text)

    def to_c(self, name: str) -> str:
        """A C99 header that defines ``int name(double measurement, uint32_t random)``.

        Without `binned` the first parameter is ``int outcome``. ``random`` must be uniform over all its
        values. The function returns -1 for NaN or an unknown outcome. Each probability of a hypothesis other
        than 0 is rounded down to a multiple of 2**-32, so a limit on false alarms still holds.
        """
        from convexdet.detection.c_header import write_header

        return write_header(name, self.T, self.edges)

    def _worst_risks(self, loss: FloatArray) -> FloatArray:
        """For each hypothesis j, the worst of sum_i loss[i, j] D[i, j]."""
        if self._sets is None:
            members = self.D[None] if self._scenario_D is None else self._scenario_D
            return np.asarray((loss * members).sum(axis=1).max(axis=0))
        if not self._sets:
            raise ValueError("this figure needs the design's DistributionSets, which JSON does not store")
        from convexdet.detection import sets

        return sets.worst_risks(self.T, self._sets, loss)

    def _apply(self, models: FloatArray, name: str) -> FloatArray:
        """Each D, for converted and checked models."""
        if models.shape[1:] != (shape := self.T.shape[::-1]):
            raise ValueError(f"{name} must have shape {shape} for this detector, not {models.shape[1:]}")
        D = responses(self._rows, self._sure_decisions, models)
        return self.T @ models if D is None else D

    def _as_outcomes(self, outcomes: Any) -> NDArray[np.intp]:
        """Whole numbers, which may yet be out of range."""
        given = np.asarray(outcomes) if isinstance(outcomes, _INTEGERS) else outcomes
        if type(given) is np.ndarray and given.dtype.kind in "iu":
            return np.asarray(given, np.intp, "C")
        numbers = as_array(outcomes, "outcomes")
        index = np.asarray(np.minimum(np.maximum(numbers, -1.0), len(self._sure_decisions)), np.intp)
        return self._refuse_outcomes(numbers) if np.count_nonzero(index != numbers) else index

    def _refuse_outcomes(self, outcomes: Any) -> NoReturn:
        count = len(self._sure_decisions)
        known = (outcomes >= 0) & (outcomes < count) & (outcomes % 1 == 0)
        rule = f"be whole numbers from 0 to {count - 1} (for measurements, use binned)"
        raise first_breach(known, outcomes, "outcomes", rule)


def new_detector(**fields: Any) -> Detector:
    """A detector from fields that a design has worked out, and that nothing else refers to."""
    return set_fields(object.__new__(Detector), fields)
