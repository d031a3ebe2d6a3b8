"""The ``convexdet`` command. Each subcommand is a module here with ``add_arguments`` and ``run``."""

from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import convexdet

_INTERRUPTED = 130  # what shells report for Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = ArgumentParser(
        prog="convexdet", description="Convex estimation, detector design and linear programming."
    )
    parser.add_argument("--version", action="version", version=f"convexdet {convexdet.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(found.name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
