"""SciPy's ``method``, ``options`` and ``callback``, as our own options."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, cast

from convexdet._options import Options, Progress
from convexdet.lp._linprog_result import Fields

METHODS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex", "simplex")
_RENAMED = {
    "maxiter": "max_iter",
    "disp": "verbose",
    "primal_feasibility_tolerance": "tol",
    "dual_feasibility_tolerance": "tol",
    "ipm_optimality_tolerance": "tol",
} | {name: name for name in ("tol", "max_iter", "time_limit", "verbose")}
# These steer the insides of SciPy's solvers, and have no bearing on the answer.
_WITHOUT_EFFECT = {
    *("presolve", "simplex_dual_edge_weight_strategy", "mip_rel_gap", "mip_max_nodes"),
    *("autoscale", "rr", "rr_method", "bland", "maxupdate", "mast", "pivot", "alpha0", "beta"),
    *("sparse", "lstsq", "sym_pos", "cholesky", "pc", "ip", "permc_spec"),
}


def check_method(method: object) -> None:
    if not isinstance(method, str) or method.lower() not in METHODS:
        raise ValueError(f"Unknown solver {method!r}: method must be one of {', '.join(METHODS)}")


def own_options(options: Mapping[str, Any] | None, callback: Callable[[Any], object] | None) -> Options:
    """As in SciPy, an unknown option or an invalid value is dropped with a warning."""
    if not isinstance(options, Mapping | None):
        raise ValueError(f"options must be a dictionary, not {options!r}")
    own: dict[str, Any] = {}
    for name, value in (options or {}).items():
        if name in _WITHOUT_EFFECT or (name in _RENAMED and value is None):
            continue
        if name not in _RENAMED:
            _warn(f"Unknown solver option: {name}")
        elif not _is_valid(_RENAMED[name], value):
            _warn(f"Option {name} cannot be {value!r}; using its default")
        else:  # of several tolerances or limits, the strictest
            own[_RENAMED[name]] = min(value, own.setdefault(_RENAMED[name], value))
    if callback is not None:
        if not callable(callback):
            raise ValueError(f"callback must be callable, not {callback!r}")
        own["callback"] = lambda progress: callback(_as_fields(progress))
    return cast(Options, own)


def _is_valid(name: str, value: Any) -> bool:
    if name == "verbose":
        return value in (True, False)
    if not isinstance(value, Real):
        return False
    number = float(value)
    if name == "max_iter":
        return number.is_integer() and 0 <= number < 2**63
    return 0 < number < 1 if name == "tol" else number >= 0


def _as_fields(progress: Progress) -> Fields:
    return Fields(progress._asdict(), nit=progress.iteration, fun=progress.objective, status=0, success=False)


def _warn(message: str) -> None:
    from scipy.optimize import OptimizeWarning

    warnings.warn(message, OptimizeWarning, stacklevel=4)
