"""What the MPS reader and writer share."""

from importlib import import_module
from os import PathLike, fsdecode
from os.path import splitext
from typing import TextIO

# By custom a limit this large means no limit. A file that needs such numbers opens with the line below.
MPS_INFINITY = 1e30
ALL_FINITE = "* Limits of 1e30 and more are finite in this file.\n"
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def open_mps(path: str | PathLike[str], mode: str) -> TextIO:
    """The file as text, compressed as its suffix says; ``mode`` is "rt" or "wt"."""
    opener = import_module(_COMPRESSORS.get(splitext(fsdecode(path))[1].lower(), "io")).open
    encoding = "utf-8-sig" if mode == "rt" else "utf-8"
    file: TextIO = opener(path, mode, encoding=encoding, errors="backslashreplace")
    return file
