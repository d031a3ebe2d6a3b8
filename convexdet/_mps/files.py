"""What the MPS reader and writer share."""

from importlib import import_module
from os import PathLike, fsdecode
from os.path import splitext
from typing import Any, TextIO

# By custom a limit this large means no limit. A file that needs such numbers opens with the line below.
MPS_INFINITY = 1e30
ALL_FINITE = "* Limits of 1e30 and more are finite in this file.\n"
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_GZIP_LEVEL = 6  # the gzip program's own; Python's takes five times as long to save 2%


def open_mps(path: str | PathLike[str], mode: str) -> TextIO:
    """The file as text, compressed as its suffix says; ``mode`` is "rt" or "wt"."""
    compressor = _COMPRESSORS.get(splitext(fsdecode(path))[1].lower())
    opener: Any = open if compressor is None else import_module(compressor).open
    settings: dict[str, Any] = {"compresslevel": _GZIP_LEVEL} if compressor == "gzip" else {}
    file: TextIO = opener(path, mode, encoding="utf-8", errors="backslashreplace", **settings)
    return file
