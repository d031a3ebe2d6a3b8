"""What the results of all the fits share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from convexdet._core.base.arrays import is_clean
from convexdet._core.fits.hinges import are_plainly_met
from convexdet._errors import Status, not_converged
from convexdet._inputs import FloatArray, as_array, as_number, column_names, is_sparse
from convexdet._result import Result, cached_property, read_only
from convexdet.estimation._dependence import warn_of_dependence
from convexdet.estimation._matrices import largest
from convexdet.estimation._model import Estimate, Model, as_regressors

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from convexdet._core.base.monitor import Monitor
    from convexdet._options import Report
    from convexdet.estimation._density import Density, Numbers
    from convexdet.estimation._inference import Errors
    from convexdet.estimation._limits import Limits

_UNCHANGED = 1e-9  # how closely, relative to its terms, the stored predictor must come out again
_LEAST_TOL = 1e-8  # a tighter one cannot be asked of every constraint
_OFFSET_SHARE = 1e-6  # of an offset that the intercept takes: with that tolerance, its rounding


class Fit(Result):
    """An estimate of coefficients. Everything but ``coef`` and ``intercept`` is derived when first asked for.

    Attributes
    ----------
    coef : ndarray of shape (p,)
    intercept : float
        Zero if the model has none.
    report : Report
    """

    coef: FloatArray
    intercept: float
    report: Report
    _model: Model
    _y: FloatArray
    _misfit: FloatArray  # the solver's residuals, in the rows of positive weight
    _dependent: tuple[int, ...]
    _shown: ClassVar[tuple[str, ...]] = ("coef", "intercept", "log_likelihood")

    @classmethod
    def _from(
        cls, model: Model, y: FloatArray, estimate: Estimate, monitor: Monitor, details: Any = None
    ) -> Self:
        """The result, or the error of a solve that stopped short. ``y`` must be our own."""
        fit = object.__new__(cls)
        status, coef, intercept, misfit, dependent = estimate
        coef.setflags(False)  # type: ignore[call-arg]  # by position it is quicker
        fields = fit.__dict__
        fields["coef"], fields["intercept"], fields["report"] = coef, intercept, monitor.report()
        fields["_model"], fields["_y"], fields["_misfit"] = model, y, misfit
        fields["_dependent"], fields["_details"] = dependent, details
        limits, prior = model.limits, model.prior
        if prior is not None and prior._is_flat and prior.scale is not None:
            limits = model.limits_with_prior
        if status or not (limits is None or are_plainly_met(limits, coef) or fit._meets(limits, monitor.tol)):
            raise not_converged(monitor.stop_reason if status == Status.LIMIT else None, fit)
        if dependent:
            warn_of_dependence(model, dependent)
        return fit

    def _meets(self, limits: Limits, tol: float) -> bool:
        """The last word on any solver's answer. Coefficients that have drifted far excuse no breach."""
        model, rows = self._model, np.append(self._target() - self._misfit, self._target())
        size = np.abs(rows).max()
        size = np.ptp(rows) + _OFFSET_SHARE * size if model.intercept else size
        size = max(size, self._mean(np.zeros(1))[0])  # a curved link has a unit of its own
        if not self._y.any():  # the data then have no size
            size = max(size, (abs(model.A) @ np.abs(self.coef)).max())
        sizes = size / largest(model.centered()[0], 0, blank=np.inf) + abs(model.origin())
        if model.prior is not None and model.prior.scale is not None and not sizes.any():
            sizes = sizes + model.prior.scale  # constant columns give no unit
        return limits.are_met(self.coef, sizes, max(tol, _LEAST_TOL))

    @property
    def names(self) -> tuple[str, ...] | None:
        """The names of the columns, if they came from a data frame."""
        return self._model.names

    @property
    def prior(self) -> Density | None:
        """The prior. A scale that was left out, as not affecting the fit, is estimated from ``coef``."""
        prior = self._model.prior
        if prior is None or not prior._lacks_scale:
            return prior
        return prior._with(scale=prior._estimate_scale(self.coef - prior.loc, None))

    @property
    def noise(self) -> Density | None:
        """The noise of a linear model; other models have none."""
        return None

    @property
    def log_likelihood(self) -> float:
        """With all its constants."""
        raise NotImplementedError

    @cached_property
    def log_posterior(self) -> float:
        """The log-likelihood plus the logarithm of the normalized prior."""
        prior = self.prior
        return self.log_likelihood + (0.0 if prior is None else prior._total_log_density(self.coef, None))

    @cached_property
    def residuals(self) -> FloatArray:
        """y less its fitted mean, for every row."""
        return read_only(self._y - self._exposure() * self._mean(self._predictor()))

    @cached_property
    def stderr(self) -> FloatArray:
        """The standard errors of ``coef``: NaN where the usual theory fails, as `summary` explains."""
        return read_only(self._errors.stderr[self._model.intercept :].copy())

    @property
    def intercept_stderr(self) -> float:
        """NaN if the model has no intercept."""
        return float(self._errors.stderr[0]) if self._model.intercept else np.nan

    def conf_int(self, level: float = 0.95) -> FloatArray:
        """Confidence intervals for ``coef``, of shape (p, 2).

        They use Student's t where the noise's scale or shape was estimated, and are Wald's otherwise.
        """
        level = as_number(level, "level")
        if not 0 < level < 1:
            raise ValueError(f"level must lie strictly between 0 and 1, but it is {level}")
        return self.coef[:, None] + np.outer(self.stderr, [-1.0, 1.0]) * self._errors.critical_value(level)

    def predict(self, X: ArrayLike) -> FloatArray:
        """The mean, probability or rate for each row of X. A data frame's columns are matched by name."""
        X = self._new_rows(X)
        with np.errstate(all="ignore"):
            predictor = X @ self.coef
        if not is_clean(predictor, 1):  # as it is wherever X is not finite, so that X is read only once
            as_regressors(X, "X")
        predictor += self.intercept
        return self._mean(predictor)

    def summary(self) -> str:
        """A table of the estimates with their errors, tests and intervals."""
        from convexdet.estimation._summary import summarize

        return summarize(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data and the fit. Needs Matplotlib."""
        from convexdet import _plots

        self._check_regressors()
        return _plots.fit(self._model.all_rows, self._y / self._exposure(), self.predict, self.names, ax)

    def _title(self) -> str:
        raise NotImplementedError

    def _find_errors(self) -> Errors:
        raise NotImplementedError

    def _mean(self, predictor: FloatArray) -> FloatArray:
        return predictor

    def _exposure(self) -> Numbers:
        return 1.0

    def _target(self) -> Numbers:
        """What the solver's residuals were taken from."""
        return 0.0

    def _predictor(self) -> FloatArray:
        """For every row, those of weight zero too."""
        if self._model.kept is None:
            return self._target() - self._misfit
        self._check_regressors()
        return self._model.all_rows @ self.coef + self.intercept  # type: ignore[no-any-return]

    @cached_property
    def _errors(self) -> Errors:
        from convexdet.estimation._inference import Errors, obstacle

        self._check_regressors()
        reason = obstacle(self._model, self.coef)
        return self._find_errors() if reason is None else Errors.unavailable(self._model, reason)

    def _check_regressors(self) -> None:
        model = self._model
        if not model.may_be_borrowed:
            return
        again, stored = model.predictor(self.coef, self.intercept), self._target() - self._misfit
        differences = np.abs(again - stored)
        if not np.all(differences <= _UNCHANGED * np.max(np.abs(stored))):
            terms = abs(model.A) @ np.abs(self.coef) + abs(self.intercept) + np.abs(self._target())
            if not np.all(differences <= _UNCHANGED * terms.max()):
                raise RuntimeError(
                    "the regressors have been changed since the fit, which does not copy large ones"
                )

    def _new_rows(self, X: Any) -> Any:
        """A matrix with the model's columns, whose entries may be unchecked."""
        p, names = len(self.coef), column_names(X)
        if self.names is not None and names is not None and names != self.names:
            if sorted(names) != sorted(self.names) or len(set(names)) < p:
                raise ValueError(f"X must have the columns {list(self.names)}, but has {list(names)}")
            X = X.iloc[:, [names.index(name) for name in self.names]]
        if not is_sparse(X) and np.ndim(X) < 2:
            X = as_array(X, "X").reshape((-1, 1) if p == 1 else (1, -1))
        is_compressed = is_sparse(X) and X.format in ("csr", "csc") and X.ndim == 2 and X.dtype == float
        if not (is_compressed or is_clean(X, 2, False)):
            X = as_regressors(X, "X")
        if X.shape[1] != p:
            raise ValueError(f"X must have {p} columns, one for each coefficient, but has {X.shape[1]}")
        return X
