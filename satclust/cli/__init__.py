"""The ``satclust`` command.

`commands` declares the commands and imports their work only when one runs, so that ``--help``
loads neither NumPy nor the solver.
"""

import io
import sys
from collections.abc import Sequence

import click

from satclust.cli.commands import satclust
from satclust.cli.console import Exit, print_json, warn
from satclust.errors import InputError, SolverError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the one in `sys.argv`, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an id may not exist in the console's encoding
    try:
        return int(satclust.main(arguments, "satclust", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        status, message = Exit.BAD_INPUT, error.format_message()
    except (click.Abort, KeyboardInterrupt):
        status, message = Exit.INTERRUPTED, warn("Interrupted.")
    except (InputError, OSError) as error:
        status, message = Exit.BAD_INPUT, warn(str(error), "Error: ")
    except SolverError as error:
        status, message = Exit.FAILED, warn(str(error), "Error: ")
    if "--json" in arguments:
        print_json({"status": "error", "value": None, "bound": None, "error": message})
    return int(status)
