"""The commands on a saved clustering: their help and their options."""

from pathlib import Path
from typing import Any

import click

from satclust.cli import options
from satclust.cli.console import Exit
from satclust.cli.options import FILE, Command, Group, Options


@click.group(cls=Group)
def feedback() -> None:
    """Refine a saved clustering, moving as few points as possible.

    \b
    Examples:
      satclust feedback start iris.csv iris.state -k 3 --ignore class
      satclust feedback add iris.state --cannot-link 50 52 -o labels.csv
      satclust feedback add-points iris.state more.csv
      satclust feedback undo iris.state
    """


# A saved state stands in for the file of points, and so is never replaced by an output.
_state = click.argument("points", metavar="STATE", type=FILE)


@feedback.command()
@options.model
@click.argument("state", type=FILE)
@options.labels
@options.objective
@options.time_limit
@options.search
@options.output
@options.json
def start(state: Path, **given: Any) -> Exit:
    """Save a clustering as the new file STATE.

    It starts from --labels or --label-column, mended if they break a constraint, and otherwise
    solves. Points with no label are placed, and labels of points that have gone are skipped. The
    objective and the time limit hold for every later change.
    """
    from satclust.cli.feedback import start

    return start(Options(**given), state)


@feedback.command()
@_state
@options.changes
@options.output
@options.json
@click.option(
    "--strategy",
    type=click.Choice(["fewest-moves", "learn", "greedy", "optimal"]),
    default="fewest-moves",
    help="Move the fewest points; let similar ones follow; only improve; or find the optimum.",
)
def add(strategy: str, **given: Any) -> Exit:
    """Add constraints, or refuse them all and say why."""
    from satclust.cli.feedback import add

    return add(Options(**given), strategy.replace("-", "_"))


@feedback.command("add-points")
@_state
@click.argument("new", metavar="POINTS", type=FILE)
@click.option("--edges", type=FILE, help="The neighbours of the new points, if those were listed.")
@options.symmetrize
@options.formats
@options.encoding
@options.moves
@options.output
@options.json
def add_points(new: Path, moves: int, **given: Any) -> Exit:
    """Place new points, moving old ones only if they must.

    POINTS has the columns of the first file, or distances between named points, old and new.
    """
    from satclust.cli.feedback import grow

    return grow(Options(**given), new, moves)


@feedback.command("update-points")
@_state
@click.argument("new", metavar="POINTS", type=FILE)
@options.formats
@options.encoding
@options.moves
@options.output
@options.json
def update_points(new: Path, moves: int, **given: Any) -> Exit:
    """Give old points new sizes or values.

    POINTS has the columns of the first file, and a row for each point that has changed.
    """
    from satclust.cli.feedback import revise

    return revise(Options(**given), new, moves)


@feedback.command("remove-points")
@_state
@click.argument("names", metavar="POINT...", nargs=-1, required=True)
@options.moves
@options.output
@options.json
def remove_points(names: tuple[str, ...], moves: int, **given: Any) -> Exit:
    """Remove points, and the constraints on them."""
    from satclust.cli.feedback import shrink

    return shrink(Options(**given), names, moves)


@feedback.command()
@_state
@options.changes
@options.output
@options.json
@click.option(
    "--strategy",
    type=click.Choice(["optimal", "learn", "fewest-moves"]),
    default="optimal",
    help="Find the optimum, learn again from the links that are left, or move nothing.",
)
def remove(strategy: str, **given: Any) -> Exit:
    """Drop constraints, and improve the objective."""
    from satclust.cli.feedback import remove

    return remove(Options(**given), strategy.replace("-", "_"))


@feedback.command()
@_state
@options.output
@options.json
def undo(**given: Any) -> Exit:
    """Take back the last change. Repeat it to go further."""
    from satclust.cli.feedback import undo

    return undo(Options(**given))


@feedback.command()
@_state
@options.output
@options.json
def show(**given: Any) -> Exit:
    """List the constraints and the clusters."""
    from satclust.cli.feedback import display

    return display(Options(**given))


@feedback.command()
@_state
@click.option("-n", "--count", type=click.IntRange(1), default=5, help="How many pairs to list.")
@options.json
def suggest(count: int, **given: Any) -> Exit:
    """List the pairs most worth asking about, and likely mistakes."""
    from satclust.cli.feedback import suggest

    return suggest(Options(**given), count)


@click.command(cls=Command)
@options.model
@options.objective
@options.start
@options.time_limit
@options.search
@click.option("--state", type=FILE, help="Where to keep the plan. By default, beside POINTS.")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="By default, any free one.")
def review(state: Path | None, port: int, **given: Any) -> Exit:
    """Finish a plan in your browser: move, lock, and solve the rest.

    POINTS is a saved state, or else the files and options are those of solve, and the same command
    resumes later. The page is served to this machine alone, and saves each change at once.

    \b
    Examples:
      satclust review pupils.xlsx -k 5 --id name --balance sex,score --wishes friends
      satclust review tickets.state
    """
    from satclust.cli.reviewing import run

    return run(Options(**given), state, port)
