"""The result of a linear model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.fits.whiten import whiten
from convexdet._result import cached_property, read_only
from convexdet.estimation._densities import Deadzone, Gaussian, Huber, Laplace, Quantile
from convexdet.estimation._fit import Fit
from convexdet.estimation._matrices import dense

if TYPE_CHECKING:
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Density
    from convexdet.estimation._inference import Errors
    from convexdet.estimation._model import Estimate, Model

_ROUNDING = 8 * np.finfo(float).eps  # of a residual, relative to the terms that it sums
_NEARLY_PERFECT = 1e-6  # only residuals under this share of the target are compared with their rounding


class LinearFit(Fit):
    """The result of `fit_linear`."""

    _details: Density  # the noise as it was given, or with Huber's scale
    _shown = ("coef", "intercept", "noise", "log_likelihood")

    @cached_property
    def noise(self) -> Density:
        """The noise, with its scale estimated if it had none. A perfect fit has scale 0."""
        noise, model = self._details, self._model
        if not noise._lacks_scale:
            return noise
        width = noise.width if isinstance(noise, Deadzone) else 0.0
        excess, target = np.max(np.abs(self._misfit)) - width, self._target()
        if (
            excess <= _NEARLY_PERFECT * np.max(np.abs(target))
            and excess <= rounding(model, target, self).max()
        ):
            return noise._with(scale=0.0)
        return noise._with(scale=noise._estimate_scale(self._misfit, model.weights))

    @cached_property
    def log_likelihood(self) -> float:
        """With all its constants. It is infinite for a perfect fit whose scale was estimated."""
        return in_kept_rows(self.noise, self._model)._total_log_density(self._misfit, self._model.weights)

    @cached_property
    def residuals(self) -> FloatArray:
        """y less the fit, for every row."""
        if self._model.kept is not None:
            return read_only(self._y - self._predictor())
        return read_only(self._misfit + self._details.loc)

    def _title(self) -> str:
        return "Linear model"

    def _target(self) -> FloatArray:
        return self._model.select(self._y - self._details.loc)  # type: ignore[no-any-return]

    def _find_errors(self) -> Errors:
        from convexdet.estimation import _inference as inference

        model, noise, coef = self._model, in_kept_rows(self.noise, self._model), self.coef
        is_traded = model.has_traded_prior
        if isinstance(noise, Gaussian) and noise.cov is not None:
            return inference.curvature_errors(whitened(model, noise), 1.0, coef, "noise's given covariance")
        if isinstance(noise, Gaussian) and self._details.scale is None:
            return inference.least_squares_errors(model, float(noise._unit), coef)
        if np.any(noise._unit == 0):
            return inference.Errors.unavailable(model, "the noise's estimated scale is zero")
        if isinstance(noise, Huber) and not is_traded:
            return inference.huber_errors(model, self._misfit / noise._unit, noise.delta, noise._unit, coef)
        if isinstance(noise, Laplace | Quantile) and not is_traded:
            tau = noise.tau if isinstance(noise, Quantile) else 0.5
            return inference.quantile_errors(model, self._target(), tau, noise._unit, coef)
        term = noise._part(len(self._misfit), 0.0, 1.0, model.row_weights).term
        if term is None or noise._has_wall:
            reason = (
                f"the usual theory needs smooth noise, and {type(noise).__name__} noise has kinks or edges"
            )
            return inference.Errors.unavailable(model, reason)
        return inference.curvature_errors(model, term.at(self._misfit)[2], coef, "observed information")


def in_kept_rows(noise: Density, model: Model) -> Density:
    """The noise of the rows of positive weight, about zero: ``loc`` becomes part of the target."""
    if model.kept is None and "loc" not in noise.__dict__:
        return noise
    return noise._with(scale=model.select(noise.scale), loc=0.0)


def whitened(model: Model, noise: Gaussian) -> Model:
    """The model whose rows have independent noise of scale one."""
    ones = whiten(noise._root, np.ones(model.A.shape[0])) if model.intercept else None
    return model.but(A=whiten(noise._root, dense(model.A)), ones=ones)


def rounding(model: Model, target: FloatArray, fit: Estimate | Fit) -> FloatArray:
    """How much of each residual may be rounding."""
    terms: FloatArray = np.abs(target) + abs(fit.intercept) + abs(model.A) @ np.abs(fit.coef)
    return _ROUNDING * terms
