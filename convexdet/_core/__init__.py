"""The compiled modules. The source of ``convexdet._core.area.name`` is ``csrc/area/name.pyx``.

They share one library, which is half the size of a file for each and quicker to load. Python's own finder
expects a file for each, so this one leads it to the library. A module still starts only when it is imported.
"""

import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

_LIBRARY = os.path.join(__path__[0], "library.pyd" if sys.platform == "win32" else "library.abi3.so")
_PREFIX = f"{__name__}."


class _LibraryModule(ExtensionFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith(_PREFIX) and "." in name.removeprefix(_PREFIX):
            return ModuleSpec(name, cls(name, _LIBRARY), origin=_LIBRARY)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        entry_point = spec.name.removeprefix(_PREFIX).replace(".", "__")  # as setup.py names it
        module = super().create_module(ModuleSpec(entry_point, self, origin=_LIBRARY))
        module.__name__, module.__package__ = spec.name, spec.parent
        return module


if not os.path.exists(_LIBRARY):
    raise ImportError(
        f"convexdet was imported from a source tree that is not built: {os.path.dirname(__path__[0])}. "
        "Run `pip install -e .` in the checkout, or leave the checkout to use an installed convexdet."
    )
sys.meta_path.insert(0, _LibraryModule)
