"""The check that pandas objects label the variables alike."""

from typing import Any


def require_same_columns(**arguments: Any) -> None:
    """Refuse series and frames that order or name the variables differently.

    A series holds the variables along its index, and a frame along its columns. Numbers beside names are
    taken for positions, as when a table with a row for each variable gives ``c``.
    """
    first_of_kind: dict[bool, tuple[str, Any]] = {}
    for name, value in arguments.items():
        if hasattr(value, "iloc"):
            labels = value.columns if value.ndim == 2 else value.index
            first, expected = first_of_kind.setdefault(labels.dtype.kind in "iu", (name, labels))
            if len(labels) == len(expected) and not labels.equals(expected):
                raise ValueError(
                    f"{first} and {name} label the variables differently; align them, or pass .to_numpy()"
                )
