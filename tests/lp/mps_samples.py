"""MPS text for the tests and the fuzzer: one model, and the ways in which people spell it."""

import re

CLEAN = """\
NAME          BLEND
OBJSENSE
    MAX
ROWS
 N  PROFIT
 L  CAP
 G  NEED
 E  UPWARD
 E  DOWNWARD
 N  SPARE
COLUMNS
    X         PROFIT    3.5            CAP       1
    X         NEED      2              SPARE     9
    Y         PROFIT    -1.25          UPWARD    4
    Z         DOWNWARD  1e-3           CAP       -2
    W         NEED      1
RHS
    RHS       CAP       10             NEED      2
    RHS       UPWARD    3              DOWNWARD  4
    RHS       PROFIT    -7
RANGES
    RNG       CAP       -4             NEED      -5
    RNG       UPWARD    2              DOWNWARD  -1.5
BOUNDS
 UP BND       X         4
 MI BND       Y
 UP BND       Y         -1
 FX BND       Z         2.5
 FR BND       W
ENDATA
"""
INTEGERS = """\
ROWS
 N  COST
COLUMNS
    M         'MARKER'                 'INTORG'
    A         COST      1
    B         COST      1
    M         'MARKER'                 'INTEND'
    D         COST      1
    E         COST      1
    F         COST      1
BOUNDS
 LO BND       B         2
 BV BND       D
 LI BND       E         -3
 UI BND       E         5
ENDATA
"""


def with_spaces(text):
    return text.replace("NEED ", "NE ED").replace("NEED\n", "NE ED\n").replace(" X  ", " X 1")


SPELLINGS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: re.sub(" +", "\t", text),
    "no-break spaces": lambda text: text.replace("  ", "\N{NO-BREAK SPACE} "),
    "single spaces": lambda text: re.sub(" +", " ", text),
    "no indent": lambda text: re.sub("(?m)^ +", "", text),
    "all indented": lambda text: re.sub("(?m)^", "  ", text),
    "lower case": str.lower,
    "blank lines": lambda text: text.replace("\n", "\n\n \t\n"),
    "comment lines": lambda text: text.replace("\n", "\n* CAP 1\n   * a note\n# another\n"),
    "trailing comments": lambda text: text.replace("\n", "  $ why 1\n"),
    "trailing stars": lambda text: text.replace("\n", " *why\n"),
    "no final newline": str.rstrip,
    "sense on one line": lambda text: text.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"),
    "no set names": lambda text: re.sub(" (RHS|RNG|BND) ", "     ", text),
    "a set for each line": lambda text: text.replace("RHS       UP", "RHS2      UP").replace(
        "MI BND", "MI B2 "
    ),
    "Fortran exponents": lambda text: text.replace("1e-3", "1D-3").replace("3.5", "+.35d1"),
    "1e30 as infinity": lambda text: text.replace(" FR BND       W", " LO BND W -1e30\n UP BND W Infinity"),
    "value on a free bound": lambda text: text.replace("BND       W", "BND       W 0"),
    "names like comments": lambda text: re.sub(r" Y\b", " $Y", text.replace("CAP", "*CAP")),
    "names like sections": lambda text: re.sub(r" Y\b", " RHS", text.replace("NEED", "ROWS")),
    "names with spaces": with_spaces,
    "names with spaces, and comments": lambda text: with_spaces(text).replace("\n", " $ a longer remark\n"),
    "OBJNAME": lambda text: text.replace(" N  SPARE\n", "").replace(
        "ROWS\n", "OBJNAME\n PROFIT\nROWS\n N  SPARE\n"
    ),
    "Latin-1 comment": lambda text: b"* caf\xe9\n" + text.encode(),
}
