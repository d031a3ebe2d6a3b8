"""The worked examples. Each public module here has a ``run()`` that yields text, tables and figures."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from convexdet.demo._items import Figure, Item, Table, Value

__all__ = ["Figure", "Item", "Table", "Value", "items", "names"]


def names() -> list[str]:
    return [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]


def items(name: str) -> Iterator[Item]:
    """The demo's heading, which is the first line of its docstring, and then what it yields."""
    module = import_module(f"{__name__}.{name}")
    heading = (module.__doc__ or name).splitlines()[0].rstrip(".")
    yield f"{heading}\n{'=' * len(heading)}"
    yield from module.run()
