"""The ``satclust`` command.

`commands` declares the commands and imports their work only when one runs, so that ``--help``
loads neither NumPy nor the solver.
"""

import gc
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from satclust.cli.commands import satclust
from satclust.cli.console import Exit, in_flags, print_json, warn
from satclust.errors import InputError, SolverError


def launch() -> NoReturn:
    """Be the program: run the command in `sys.argv`, and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an id may not exist in the console's encoding
    # Importing Numba makes many objects, and none is garbage. Searching them again and again,
    # and once more on exit, would be a large part of a short run.
    gc.set_threshold(100_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        return int(satclust.main(arguments, "satclust", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        status, message = Exit.BAD_INPUT, error.format_message()
    except (click.Abort, KeyboardInterrupt):
        status, message = Exit.INTERRUPTED, warn("Interrupted.")
    except (InputError, OSError) as error:
        status, message = Exit.BAD_INPUT, warn(in_flags(str(error)), "Error: ")
    except SolverError as error:
        status, message = Exit.FAILED, warn(str(error), "Error: ")
    if "--json" in arguments:
        print_json({"status": "error", "error": message})
    return int(status)
