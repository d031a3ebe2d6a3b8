"""Solve the worked examples, and print the values beside the published ones."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import fill

from convexdet import demo

_WIDTH = 100  # wider than any table, so only sentences are wrapped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=demo.names(), help="one example; all by default")
    parser.add_argument("--plot", metavar="DIR", type=Path, help="also draw the figures into this folder")


def run(arguments: Namespace) -> int:
    """Returns 0, or 1 if a value differs from the published one, or 2 if the figures cannot be saved."""
    try:
        return _show([arguments.name] if arguments.name else demo.names(), arguments.plot)
    except BrokenPipeError:
        raise
    except (ImportError, OSError) as error:
        print(f"convexdet demo: {error}", file=sys.stderr)
        return 2


def _show(names: list[str], folder: Path | None) -> int:
    if folder is not None:
        from convexdet._plots import require_matplotlib, save

        require_matplotlib()
        folder.mkdir(parents=True, exist_ok=True)
    all_agree = True
    for name in names:
        for item in demo.items(name):
            if not isinstance(item, demo.Figure):
                lines = (fill(line, _WIDTH) if len(line) > _WIDTH else line for line in str(item).split("\n"))
                print(*lines, sep="\n", end="\n\n", flush=True)
            elif folder is not None:
                path = folder / f"{item.name}.png"
                save(item.draw, item.title, path)
                print(f"Drew {path}", end="\n\n", flush=True)
            if isinstance(item, demo.Table):
                all_agree &= all(value.agrees() for value in item.values)
    return 0 if all_agree else 1
