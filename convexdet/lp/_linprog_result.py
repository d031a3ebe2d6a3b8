"""The result of `linprog`: a dictionary with attribute access, as SciPy's is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


class Fields(dict[str, Any]):
    """A dictionary whose keys are also attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        width = max(map(len, map(str, self)), default=0)
        indent = "\n" + " " * (width + 2)
        with np.printoptions(precision=6, threshold=20):
            return "\n".join(
                f"{name:>{width}}: " + str(value).replace("\n", indent) for name, value in self.items()
            )


def _when_complete(method: Callable[..., Any]) -> Any:
    def completed(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, LinprogResult):
                argument._complete()
        return method(*arguments)

    return completed


class LinprogResult(Fields):
    """The fields of ``scipy.optimize.linprog``'s result, by attribute or by key.

    Attributes
    ----------
    x : ndarray or None
        The optimal vertex. This and the other arrays are ``None`` without an optimum.
    fun : float or None
    status : Status
        An integer: 0 optimal, 1 stopped at a limit, 2 infeasible, 3 unbounded, 4 numerical trouble.
    success : bool
    message : str
    nit : int
    slack, con : ndarray or None
        ``b_ub - A_ub @ x`` and ``b_eq - A_eq @ x``.
    ineqlin, eqlin, lower, upper
        Each has ``residual``, and ``marginals``: the derivatives of ``fun`` with respect to ``b_ub``,
        ``b_eq`` and the lower and upper bounds.
    certificate : ndarray or None
        As in `LinearSolution`, with the rows of ``A_ub`` before those of ``A_eq``.
    report : Report
    """

    # Slicing out the arrays would take a good part of a small solve, so they wait under this key until a
    # missing key is asked for, or the dictionary is used as a whole.
    PENDING = "_pending"
    __slots__ = ()

    def __missing__(self, name: str) -> Any:
        if str(name).startswith("_") or not self._complete():
            raise KeyError(name)
        return self[name]

    def _complete(self) -> bool:
        pending = dict.get(self, self.PENDING)
        if pending is not None:
            for name, value in _derived_fields(*pending).items():
                dict.setdefault(self, name, value)
            dict.pop(self, self.PENDING, None)
        return pending is not None

    __contains__ = _when_complete(dict.__contains__)
    __delitem__ = _when_complete(dict.__delitem__)
    __eq__ = _when_complete(dict.__eq__)
    __iter__ = _when_complete(dict.__iter__)
    __len__ = _when_complete(dict.__len__)
    __ne__ = _when_complete(dict.__ne__)
    __reversed__ = _when_complete(dict.__reversed__)
    copy = _when_complete(dict.copy)
    get = _when_complete(dict.get)
    items = _when_complete(dict.items)
    keys = _when_complete(dict.keys)
    pop = _when_complete(dict.pop)
    popitem = _when_complete(dict.popitem)
    setdefault = _when_complete(dict.setdefault)
    values = _when_complete(dict.values)


def _derived_fields(packed: bytes | None, n: int, inequalities: int) -> dict[str, Any]:
    sides: list[tuple[Any, Any]] = [(None, None)] * 4
    if packed is not None:
        numbers = np.frombuffer(packed).copy()
        size, split = len(numbers) // 2 - n, n + inequalities
        room, dual, lower = numbers[:size], numbers[size : 2 * size], numbers[2 * size :]
        sides = [
            (room[n:split], dual[n:split]),
            (room[split:], dual[split:]),
            (lower[:n], lower[n:]),
            (room[:n], dual[:n]),
        ]
    fields: dict[str, Any] = {"slack": sides[0][0], "con": sides[1][0]}
    for name, (residual, marginals) in zip(("ineqlin", "eqlin", "lower", "upper"), sides, strict=True):
        fields[name] = Fields(residual=residual, marginals=marginals)
    # SciPy also reports these of HiGHS. Here `nit` counts every kind of iteration, and nothing branches.
    return fields | {"crossover_nit": 0, "mip_node_count": 0, "mip_dual_bound": 0.0, "mip_gap": 0.0}
