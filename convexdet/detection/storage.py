"""A detector as JSON. Numbers are written with the digits that read back exactly."""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np

from convexdet._core.detectors.scan import SUM_SLACK, worst_entries
from convexdet._inputs import FloatArray, as_number, as_vector, require
from convexdet._options import Report
from convexdet.detection.binning import as_edges
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.inputs import as_model, as_rule

FORMAT = "convexdet.Detector"
VERSION = 1

_REQUIRED = ("format", "version", "objective", "error_probabilities", "D", "T")
_OPTIONAL = (
    "edges",
    "least_favorable_prior",
    "least_favorable_P",
    "regret",
    "scenario_D",
    "over_sets",
    "report",
)
_REPORTED = Report._fields[:-1]  # without the seconds, so that one design always gives one text
_NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no numbers for them


def write_json(detector: Detector) -> str:
    """One field to a line."""
    fields = {
        "format": FORMAT,
        "version": VERSION,
        **{name: _encoded(getattr(detector, name)) for name in (*_REQUIRED[2:], *_OPTIONAL[:4])},
        "scenario_D": _encoded(detector._scenario_D),
        "over_sets": detector._sets is not None or None,
        "report": {name: _encoded(getattr(detector.report, name)) for name in _REPORTED},
    }
    lines = [f'  "{name}": {json.dumps(value)}' for name, value in fields.items() if value is not None]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_json(text: str | bytes) -> Detector:
    if not isinstance(text, str | bytes | bytearray):
        raise ValueError(f"text must be the JSON itself, but is a {type(text).__name__}; read a file first")
    try:
        stored = json.loads(
            text.encode() if isinstance(text, str) else text, object_pairs_hook=_unique_fields
        )
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the detector is not valid JSON: {error}") from None
    _require_format(stored)
    try:
        return new_detector(**_checked_fields(stored))
    except ValueError as error:
        raise ValueError(f"the detector's JSON is damaged: {error}") from None


def _encoded(value: Any) -> Any:
    if value is None:
        return None
    array = np.asarray(value)
    if np.isfinite(array).all():
        return array.tolist()
    return [_encoded(entry) for entry in array] if array.ndim else str(array)


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} appears twice")
        fields[name] = value
    return fields


def _require_format(stored: Any) -> None:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f'the JSON is not a detector: it must be an object with "format": "{FORMAT}"')
    version: Any = stored.get("version")
    if type(version) not in (int, float) or not version >= 1 or version % 1:
        raise ValueError(f"the detector's format version must be a whole number from 1 up, not {version!r}")
    if version > VERSION:
        raise ValueError(
            f"the detector has format version {version}, which is newer than this convexdet's {VERSION}; "
            "upgrade convexdet"
        )


def _checked_fields(stored: dict[str, Any]) -> dict[str, Any]:
    for name in stored:
        if name not in _REQUIRED + _OPTIONAL:
            raise ValueError(f"{name!r} is not a field of version {VERSION}")
    for name in _REQUIRED:
        if stored.get(name) is None:
            raise ValueError(f"the field {name!r} is missing")
    T = as_rule(_numbers(stored["T"], "T", (None, None)))
    m, n = T.shape
    readers = {
        "objective": lambda value, name: as_number(_numbers(value, name, ()), name),
        "D": lambda value, name: _probabilities(value, name, (m, m)),
        "error_probabilities": lambda value, name: _probabilities(value, name, (m,)),
        "edges": lambda value, name: as_edges(_numbers(value, name, (n - 1,))),
        "least_favorable_prior": lambda value, name: _probabilities(value, name, (m,)),
        "least_favorable_P": lambda value, name: as_model(_numbers(value, name, (n, m)), name),
        "regret": lambda value, name: as_vector(_numbers(value, name, (None,)), name),
        "report": _report,
    }
    fields = {
        name: read(stored[name], name) for name, read in readers.items() if stored.get(name) is not None
    }
    return {"T": T, **fields, **_uncertainty(stored, fields["D"])}


def _uncertainty(stored: dict[str, Any], D: Any) -> dict[str, Any]:
    """What worst-case figures are computed from. Sets hold functions, and are not stored."""
    if type(stored.get("over_sets")) not in (bool, type(None)):
        raise ValueError("over_sets must be true or false")
    if stored.get("over_sets"):
        return {"_sets": ()}
    if stored.get("scenario_D") is None:
        return {}
    scenario_D = _probabilities(stored["scenario_D"], "scenario_D", (None, *D.shape))
    if np.abs(worst_entries(scenario_D) - D).max() > SUM_SLACK:
        raise ValueError("D must be the worst case of scenario_D")
    return {"_scenario_D": scenario_D}


def _report(value: Any, name: str) -> Report:
    if not isinstance(value, dict) or set(value) != set(_REPORTED):
        raise ValueError(f"{name} must have the fields {', '.join(_REPORTED)}")
    iterations, factorizations, *figures = (float(_numbers(value[key], key, ())) for key in _REPORTED)
    if not all(0 <= count <= sys.maxsize // 2 for count in (iterations, factorizations)):
        raise ValueError("iterations and factorizations must be counts")
    gap, primal_residual, dual_residual = figures
    return Report(int(iterations), int(factorizations), gap, primal_residual, dual_residual, 0.0)


def _probabilities(value: Any, name: str, shape: tuple[int | None, ...]) -> FloatArray:
    array = _numbers(value, name, shape)
    require((array >= 0) & (array <= 1 + 2 * SUM_SLACK), array, name, "hold probabilities")
    return array


def _numbers(value: Any, name: str, shape: tuple[int | None, ...]) -> FloatArray:
    """Nested lists of this shape, in which None stands for any length."""
    entries, lengths = [value], []
    for due in shape:
        for entry in entries:
            if type(entry) is not list:
                raise ValueError(f"{name} must be a {len(shape)}-dimensional array of numbers")
            due = max(len(entry), 1) if due is None else due
            if len(entry) != due:
                raise ValueError(f"{name} has a list of {len(entry)} entries where {due} are due")
        entries = [inner for entry in entries for inner in entry]
        lengths.append(due or 0)
    for entry in entries:
        if type(entry) not in (float, int) and entry not in _NOT_FINITE:
            raise ValueError(f"{name} must hold numbers, but holds {str(entry)[:40]!r}")
    try:
        return np.array([float(entry) for entry in entries]).reshape(lengths)
    except OverflowError:
        raise ValueError(f"{name} holds a number that is too large") from None
