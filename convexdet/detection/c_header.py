"""A detector as a C99 header."""

import re
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convexdet._inputs import FloatArray

_RANDOM_VALUES = 2**32
_LINE_WIDTH = 90

_KEYWORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern
    false float for goto if inline int long main nullptr register restrict return short signed sizeof static
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile
    while
"""
# Names that the standard keeps for compilers and for <stdint.h>.
_RESERVED = r"_[A-Z_]\w*|u?int\w*_t|(U?INT\w*|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MAX|MIN|C)"

_HEADER = """\
/* A detector written by convexdet. It returns a hypothesis from 0 to {last_hypothesis}, or -1 for {unknown}.
 * `random` must be uniform over all its values; {use_of_random}. */
#ifndef CONVEXDET_{name}_H
#define CONVEXDET_{name}_H

#include <stdint.h>

static inline int {name}({kind} {variable}, uint32_t random)
{{
    /* Region r holds the {variable}s up to last[r] that no earlier one holds; the last holds the rest. */
    static const {kind} last[{regions}] = {{
{last}
    }};
    static const uint32_t rule_of_region[{regions}] = {{
{rule_of_region}
    }};
    /* A rule decides the first hypothesis whose cut is above `random`. */
    static const uint64_t cuts[{rules}][{hypotheses}] = {{
{cuts}
    }};
    uint32_t low = 0, high = {regions} - 1;
    int decision = 0;

    if ({is_unknown}) return -1;
    while (low < high) {{
        uint32_t middle = low + (high - low) / 2;
        if ({variable} <= last[middle]) high = middle;
        else low = middle + 1;
    }}
    while (random >= cuts[rule_of_region[low]][decision]) decision++;
    return decision;
}}

#endif
"""


def write_header(name: str, T: FloatArray, edges: FloatArray | None) -> str:
    """Neighbouring outcomes that share a rule become one region, so the tables are usually tiny."""
    _require_identifier(name)
    cuts = _cuts(T)
    ends = np.flatnonzero(np.append((cuts[1:] != cuts[:-1]).any(axis=1), True))
    rules, rule_of_region = np.unique(cuts[ends], axis=0, return_inverse=True)
    is_random = (rules % _RANDOM_VALUES).any()
    return _HEADER.format(
        name=name,
        hypotheses=len(T),
        last_hypothesis=len(T) - 1,
        use_of_random="draw it anew for each call" if is_random else "no decision here depends on it",
        regions=len(ends),
        rules=len(rules),
        rule_of_region=_initializers(map(str, rule_of_region.reshape(-1))),
        cuts=",\n".join("        {" + ", ".join(f"{cut}u" for cut in rule) + "}" for rule in rules),
        **(_outcome_parts(ends) if edges is None else _measurement_parts(edges[ends[:-1]])),
    )


def _require_identifier(name: Any) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier (letters, digits and _, no digit first), not {name!r}")
    if name in _KEYWORDS.split() or re.fullmatch(_RESERVED, name):
        raise ValueError(f"name must be a C identifier that the language does not reserve, not {name!r}")


def _cuts(T: FloatArray) -> NDArray[np.int64]:
    """For each outcome, the running totals of the random values that each hypothesis gets."""
    counts = np.floor(T.T * _RANDOM_VALUES).astype(np.int64)
    counts[:, 0] = _RANDOM_VALUES - counts[:, 1:].sum(axis=1)
    return counts.cumsum(axis=1).clip(0)


def _outcome_parts(ends: NDArray[np.intp]) -> dict[str, str]:
    return {
        "kind": "int",
        "variable": "outcome",
        "unknown": "an unknown outcome",
        "is_unknown": f"outcome < 0 || outcome > {ends[-1]}",
        "last": _initializers(map(str, ends)),
    }


def _measurement_parts(edges: FloatArray) -> dict[str, str]:
    return {
        "kind": "double",
        "variable": "measurement",
        "unknown": "NaN",
        "is_unknown": "measurement != measurement",
        "last": _initializers(map(_exact_double, [*edges, sys.float_info.max])),
    }


def _exact_double(value: float) -> str:
    """Hexadecimal, because C leaves the rounding of decimal constants to the compiler."""
    return f"{np.sign(value)} / 0.0" if np.isinf(value) else f"{float(value).hex()} /*{value:.6g}*/"


def _initializers(items: Iterable[str]) -> str:
    listed = list(items)
    per_line = max(1, _LINE_WIDTH // (max(map(len, listed)) + 2))
    return ",\n".join(" " * 8 + ", ".join(listed[k : k + per_line]) for k in range(0, len(listed), per_line))
