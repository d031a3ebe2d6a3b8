"""The ``convexdet`` command. Each subcommand is a module here with ``add_arguments`` and ``run``."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

import convexdet

_COMMANDS = ("demo", "solve")
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what shells report for Ctrl-C, and for a reader that has gone


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = ArgumentParser(
        prog="convexdet", description="Convex estimation, detector design and linear programming."
    )
    parser.add_argument("--version", action="version", version=f"convexdet {convexdet.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    words = sys.argv[1:] if argv is None else argv
    # A command that is named is loaded alone, so that it does not wait for the imports of another.
    for name in [word for word in words[:1] if word in _COMMANDS] or _COMMANDS:
        module = import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as after `| head`; Python's own flush at exit must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
