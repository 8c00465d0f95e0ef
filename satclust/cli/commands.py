"""The commands: their help and their options. The work is in a module for each."""

from pathlib import Path
from typing import Any

import click

from satclust import __version__
from satclust.cli import options
from satclust.cli.console import Exit
from satclust.cli.feedback_commands import feedback, review
from satclust.cli.options import FILE, Group, Options


@click.group(
    cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def satclust() -> None:
    """Clustering under constraints: labels that obey them all, or the few that conflict.

    \b
    Examples:
      satclust demo
      satclust solve points.csv -k 3 --constraints links.csv -o labels.csv
      satclust solve --help

    \b
    Exit status: 0 labels found, 1 a check failed, 2 bad input, 3 impossible,
    4 out of time, 130 interrupted.
    """


@satclust.command()
@options.output
@options.report
@click.option(
    "--review", is_flag=True, help="Open a school, a map and tickets in the page instead."
)
def demo(review: bool, **given: Any) -> Exit:
    """Cluster the iris flowers, then explain a contradiction.

    \b
    Example:
      satclust demo --report iris.html
    """
    if review:
        from satclust.cli.reviewing import demo

        return demo()
    from satclust.cli.demo import run

    return run(**given)


@satclust.command()
@options.model
@options.objective
@options.start
@options.time_limit
@options.search
@options.backend
@options.epsilon
@options.output
@options.report
@options.json
def solve(backend: str, epsilon: float, **given: Any) -> Exit:
    """Find clusters that obey the constraints, or the conflict.

    POINTS is a table with a row for each point (CSV, a workbook, Parquet or ARFF), a map or a
    graph. In a rule or an objective, a bare word or a `quoted name` is a column. Constraints
    name points by --id, or else by row, counted from 0. With no objective, -k 3 minimises inertia,
    as k-means does, or the diameter where there is no inertia; a range or no -k finds the fewest
    clusters. A table with no numbers gets even groups. Ctrl-C keeps the best labels so far.

    \b
    Examples:
      satclust solve iris.csv -k 3 --ignore class --minimize diameter -o labels.csv
      satclust solve pupils.xlsx -k 5 --wishes friend1,friend2 --balance sex,score -o classes.xlsx
      satclust solve students.csv --cluster-table projects.csv --choices first,second \\
          --rule "count() <= places" --report projects.html
      satclust solve tasks.csv -k 8 --minimize "max(total(hours)) - min(total(hours))"
      satclust solve sites.csv --columns lat,lon --metric haversine --max-diameter 50
      satclust solve areas.gpkg -k 8 --connected --size people 5% -o regions.gpkg --plot map.png
    """
    from satclust.cli.solve import run

    return run(Options(**given), backend, epsilon)


@satclust.command()
@click.argument("scores", type=FILE)
@click.option(
    "--records",
    type=FILE,
    multiple=True,
    help="A table of the records, to write the entities beside; or one for each source.",
)
@click.option("--id", metavar="COLUMN", help="Its column that SCORES refers to, if not named id.")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="The score above which a pair is more likely a match.",
)
@click.option(
    "--unlisted",
    type=float,
    default=0.0,
    metavar="S",
    help="The score, less the threshold, of any other pair: 0 or less.",
)
@click.option(
    "--against",
    type=click.FloatRange(0, min_open=True),
    metavar="W",
    help="The weight of scores below the threshold. By default 1, or estimated under --one-per.",
)
@click.option("--merged", type=FILE, help="Where to write one record for each entity.")
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN=RULE",
    help="commonest (the default), best, longest, first, last, min, max, sum, mean or all.",
)
@click.option("--state", type=FILE, help="A new file to save the entities in, for feedback.")
@options.pair_columns
@options.count
@options.changes
@options.header
@options.formats
@options.time_limit
@options.search
@options.output
@options.report
@options.json
def link(**given: Any) -> Exit:
    """Group records into entities, from scored pairs.

    SCORES has two columns of ids and one of scores. The output marks each entity's best record.

    \b
    Example:
      satclust link pairs.csv --threshold 0.5 --records people.csv --one-per source -o entities.csv
    """
    from satclust.cli.link import Linking, run

    own = Linking(*(given.pop(name) for name in Linking._fields))
    return run(Options(next(iter(own.records), given["scores"]), **given), own)


@satclust.command("why-not")
@options.question
@options.model
@options.objective
@options.start
@options.time_limit
@options.search
@options.output
@options.json
def why_not(**given: Any) -> Exit:
    """Say why a result does not grant a wish: the rules against it, or its price.

    Give the files and options that made the result. -o writes the labels that grant the wish.

    \b
    Example:
      satclust why-not pupils.xlsx -k 5 --wishes friend1,friend2 --balance sex,score \\
          --result classes.xlsx --with "Ann Lee" "Bo Chen"
    """
    from satclust.cli.why_not import Question, run

    question = Question(*(given.pop(name) for name in Question._fields))
    return run(Options(**given), question)


@satclust.command()
@options.labels
@options.model
@options.json
def check(**given: Any) -> Exit:
    """List the constraints that some labels break. No solver is involved.

    Without --labels, the labels are a column of POINTS.

    \b
    Example:
      satclust check points.csv --labels labels.csv --constraints links.csv --max-size 60
    """
    from satclust.cli.check import run

    return run(Options(**given))


@satclust.command()
@options.model
@options.time_limit
@options.search
@options.backend
@options.output
@options.json
@options.start
@click.option("--between", nargs=2, metavar="A B", help="Two objectives, as --then takes them.")
@click.option("--pick", type=click.IntRange(1), metavar="N", help="The trade-off that -o writes.")
def pareto(backend: str, pick: int | None, **given: Any) -> Exit:
    """List the best trade-offs between two objectives.

    They are diameter and separation, unless --between names others.

    \b
    Examples:
      satclust pareto iris.csv -k 3 --ignore class --plot front.png --pick 2 -o labels.csv
      satclust pareto sites.csv -k 8 --start last_year.csv --between moves inertia
    """
    from satclust.cli.pareto import run

    return run(Options(**given), backend, pick)


@satclust.command("cross-check")
@options.model
@options.objective
@options.time_limit
@options.search
@options.json
@click.option("--backend", "backends", multiple=True, metavar="NAME", help="A solver; repeat it.")
@click.option("--dimacs", type=FILE, help="Where to write a formula that they disagree on.")
def cross_check(backends: tuple[str, ...], dimacs: Path | None, **given: Any) -> Exit:
    """Solve with several SAT solvers, and compare their answers.

    \b
    Example:
      satclust cross-check iris.csv -k 3 --ignore class --minimize diameter
    """
    from satclust.cli.formulas import cross_check

    return cross_check(Options(**given), backends, dimacs)


@satclust.command()
@options.model
@click.option("-o", "--output", type=FILE, help="The file to write, in place of stdout.")
@click.option("--map", "variables", type=FILE, help="A CSV file of what each literal means.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["dimacs", "wcnf"]),
    default="dimacs",
    help="With a p line, or WCNF as in the MaxSAT Evaluation since 2022.",
)
def export(variables: Path | None, form: str, **given: Any) -> Exit:
    """Write the constraints as a formula for a SAT or MaxSAT solver.

    The default is DIMACS: p cnf, or p wcnf if some constraints are soft.

    \b
    Example:
      satclust export iris.csv -k 3 --ignore class --max-diameter 2.6 -o iris.cnf
    """
    from satclust.cli.formulas import export

    return export(Options(**given), variables, form)


@satclust.command()
@options.model
@options.objective
@options.time_limit
@options.search
@options.json
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
def prove(folder: Path, **given: Any) -> Exit:
    """Write a proof that other tools can check: DIMACS and DRAT files.

    It shows that the constraints are impossible, or that the objective's value is the best.

    \b
    Example:
      satclust prove iris.csv -k 3 --ignore class --minimize diameter -o proof
    """
    from satclust.cli.formulas import prove

    return prove(Options(**given), folder)


satclust.add_command(feedback)
satclust.add_command(review)
