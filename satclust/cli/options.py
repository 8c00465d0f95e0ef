"""The options that commands share, in groups, and the record of what the user chose."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click
from click import option

from satclust.catalog import objective_names

_NEED_A_FILE = ("cost", "disagreement", "imbalance")  # so they have a place in --spec, or a command
MINIMIZE = [name for name in objective_names("Minimize") if name not in _NEED_A_FILE]
MAXIMIZE = list(objective_names("Maximize"))
OBJECTIVES = list(dict.fromkeys(MINIMIZE + MAXIMIZE))
_SEVERAL = " For several limits, use --size or --spec."
_LIMITS = ("min_size", "max_size", "size_column", "max_diameter", "min_separation")
FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


class Range(NamedTuple):
    """How many there may be."""

    at_least: int | None
    at_most: int | None
    or_none: bool


@dataclass(frozen=True)
class Options:
    """The shared options of one command. Those that it lacks keep their defaults."""

    points: Path
    id: str | None = None
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    standardize: bool = False
    metric: str = "euclidean"
    distances: bool | None = None
    symmetrize: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    table: Path | None = None

    clusters: int | tuple[int, int] | None = None
    cluster_table: Path | None = None
    cluster_sheet: str | None = None
    cluster_names: tuple[str, ...] = ()
    rule: tuple[str, ...] = ()
    rules: Path | None = None
    rules_sheet: str | None = None
    wishes: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    balance: tuple[str, ...] = ()
    constraints: tuple[Path, ...] = ()
    must_link: tuple[tuple[str, str], ...] = ()
    cannot_link: tuple[tuple[str, str], ...] = ()
    in_cluster: tuple[tuple[str, str], ...] = ()
    not_in_cluster: tuple[tuple[str, str], ...] = ()
    together: tuple[str, ...] = ()
    apart: tuple[str, ...] = ()
    quota: tuple[tuple[str, Range], ...] = ()
    distinct: tuple[tuple[str, Range], ...] = ()
    one_per: tuple[str, ...] = ()
    outliers: int | None = None
    connected: bool = False
    edges: Path | None = None
    edge_weight: str | None = None
    size: tuple[tuple[str, str], ...] = ()
    max_diameter: float | None = None
    min_separation: float | None = None
    two_diameter: tuple[float, float] | None = None
    min_size: float | None = None
    max_size: float | None = None
    size_column: str | None = None
    spec: tuple[Path, ...] = ()
    index_base: int | None = None
    constraints_sheet: str | None = None
    constraints_delimiter: str | None = None
    constraints_decimal: str | None = None

    minimize: str | None = None
    maximize: str | None = None
    then: tuple[str, ...] = ()
    between: tuple[str, str] | None = None
    max_moves: int | None = None
    move_cost: float | None = None
    scores: Path | None = None
    labels: Path | None = None
    label_column: str | None = None
    lock: str | None = None
    result: Path | None = None

    time_limit: float | None = None
    seed: int = 0
    jobs: int = -1

    output: Path | None = None
    report: Path | None = None
    plot: Path | None = None
    json: bool = False

    @property
    def inputs(self) -> list[Path]:
        """The files that the command reads."""
        paths = self.points, *self.spec, self.labels, self.scores, self.edges, *self.constraints
        more = self.table, self.cluster_table, self.rules, self.result
        return [path for path in (*paths, *more) if path]

    @property
    def about_people(self) -> bool:
        return bool(self.wishes or self.avoid or self.choices or self.balance)

    @property
    def asks_for_distances(self) -> bool:
        """Whether some flag for the points or the constraints is about distances."""
        limits = self.max_diameter, self.min_separation, self.two_diameter
        measured = self.columns or self.standardize or self.metric != "euclidean"
        return bool(measured) or any(each is not None for each in limits)

    @property
    def reserved(self) -> dict[str, str]:
        """The columns that say something other than where a point is, each with its flag."""
        uses = {
            "--together": self.together,
            "--apart": self.apart,
            "--quota": [condition.partition("=")[0].strip() for condition, _ in self.quota],
            "--distinct": [name for name, _ in self.distinct],
            "--one-per": self.one_per,
            "--size-column": [self.size_column],
            "--size": [name for name, _ in self.size],
            "--wishes": self.wishes,
            "--avoid": self.avoid,
            "--choices": self.choices,
            "--balance": self.balance,
        }
        if self.points in (self.labels, self.result):
            uses["--label-column"] = [self.label_column or "cluster"]
        return {column: flag for flag, columns in uses.items() for column in columns if column}


class Command(click.Command):
    """A command whose help lists each group of options under its heading."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, where click would keep only the last."""
        for each, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            switch = getattr(each, "is_flag", False) and not each.secondary_opts
            if count > 1 and not each.multiple and not switch:
                several = _SEVERAL if each.name in _LIMITS else ""
                flag = "/".join([*each.opts, *each.secondary_opts])
                raise click.UsageError(
                    f"{flag} is given {count} times. Give it once.{several}", ctx
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                heading = _HEADINGS.get(parameter.name, "Other options")
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Group(click.Group):
    """Commands that are listed in the order of their declaration."""

    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


_HEADINGS: dict[str | None, str] = {}


def group(heading: str, *decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator that adds several options, which `Command` lists under `heading`."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            decorator(function)
            _HEADINGS[function.__click_params__[-1].name] = heading
        return function

    return decorate


def _count(ctx: click.Context, _: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,17})(?:(?:-|\.\.|:|,)([1-9]\d{0,17}))?", text.strip())
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise click.BadParameter(f"{text!r} is not a number from 1, or a range such as 2-5.")
    return (int(match[1]), int(match[2])) if match[2] else int(match[1])


class _RangeType(click.ParamType):
    name = "range"

    def convert(self, text: Any, parameter: Any, ctx: click.Context | None) -> Range:
        match = re.fullmatch(r"(0,)?(\d{1,9})?(?:(-|\.\.)(\d{1,9})?|(\+))?", text.replace(" ", ""))
        if not match or not (match[2] or match[4]) or int(match[2] or 0) > int(match[4] or 10**9):
            self.fail(f"{text!r} is not a count such as 2, 1-3, 2+, 0-3, or 0,2+ for none or 2+.")
        most = match[4] or (None if match[3] or match[5] else match[2])
        return Range(int(match[2] or 0) or None, int(most) if most else None, bool(match[1]))


def _names(ctx: click.Context, _: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    """A comma parts two names, but not between quotation marks, backticks or brackets."""
    text = re.sub(
        r"`([^`]*)`", lambda found: '"' + found[1].replace('"', '""') + '"', "\n".join(lists)
    )
    names: list[str] = []
    for name in (name for row in csv.reader(text.splitlines()) for name in row):
        if names and names[-1].count("(") > names[-1].count(")") and ")" in text:
            names[-1] += f",{name}"
        else:
            names.append(name)
    return tuple(names)


def _size(ctx: click.Context, _: click.Parameter, size: float | None) -> float | None:
    return int(size) if size and size % 1 == 0 else size


def _many(flag: str, metavar: str, help: str, **settings: Any) -> Callable[[Any], Any]:
    return option(flag, metavar=metavar, multiple=True, help=help, **settings)


symmetrize = group(
    "Points",
    option(
        "--symmetrize",
        "--symmetrise",
        type=click.Choice(["larger", "mean", "smaller"]),
        help="Which to use of two distances that differ by direction.",
    ),
)
points = group(
    "Points",
    click.argument("points", type=FILE),
    option("--id", metavar="COLUMN", help="The column that names the points."),
    _many("--columns", "A,B", "The only columns to cluster on.", callback=_names),
    _many("--ignore", "A,B", "Columns to leave out.", callback=_names),
    option("--standardize", "--standardise", is_flag=True, help="Give each column variance 1."),
    option(
        "--metric",
        metavar="NAME",
        default="euclidean",
        help="A SciPy metric, or haversine for kilometres from latitude and longitude.",
    ),
    option(
        "--distances/--no-distances",
        default=None,
        help="POINTS holds distances: a matrix, or pairs.",
    ),
    option("--table", type=FILE, help="Columns for the points of a matrix or a graph, by id."),
)
pair_columns = group(
    "Other options",
    _many("--columns", "A,B,SCORE", "Those three columns, if SCORES has more.", callback=_names),
)
_FORMATS = "File formats (worked out from the file if left out)"
header = group(
    _FORMATS,
    option("--header/--no-header", default=None, help="Whether the first row holds headings."),
)
encoding = group(
    _FORMATS,
    option("--encoding", metavar="NAME", help="Of any file that is not Unicode, such as cp1250."),
)
formats = group(
    _FORMATS,
    option("--delimiter", metavar="MARK", help="One character, tab or space."),
    option("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    option("--sheet", "--layer", metavar="NAME", help="The sheet of a workbook, or a map's layer."),
)
link_formats = group(
    _FORMATS,
    option("--constraints-delimiter", metavar="MARK", help="--delimiter for --constraints."),
    option("--constraints-decimal", metavar="MARK", help="--decimal for --constraints."),
    option("--constraints-sheet", metavar="NAME", help="--sheet for --constraints."),
)
count = group(
    "Constraints",
    option(
        "-k",
        "--clusters",
        metavar="K",
        callback=_count,
        help="The number of clusters: 3, a range such as 2-5, or any if left out.",
    ),
    option(
        "--outliers",
        type=click.IntRange(0),
        metavar="N",
        help="Up to N points may be in no cluster, with the label -1.",
    ),
)
people = group(
    "People",
    _many("--wishes", "A,B", "Columns that name those whom a row would be with.", callback=_names),
    _many("--avoid", "A,B", "Columns that name those whom it would not.", callback=_names),
    _many("--choices", "A,B", "Columns that name clusters, the best first.", callback=_names),
    _many("--balance", "A,B", "Columns in which the clusters are to be alike.", callback=_names),
    option(
        "--cluster-table", type=FILE, help="A row for each cluster: its name, then any columns."
    ),
    option("--cluster-sheet", metavar="NAME", help="The sheet with that table."),
    _many("--cluster-names", "A,B", "Names for the clusters, without a table.", callback=_names),
)
constraints = group(
    "Constraints",
    _many("--rule", "TEXT", "A condition, such as \"count(sex == 'F') >= 3\"."),
    option("--rules", type=FILE, help="A text file, a table or a workbook with such rules."),
    option("--rules-sheet", metavar="NAME", help="The sheet with the rules."),
    _many("--constraints", "FILE", "Links: columns a, b, type and perhaps weight.", type=FILE),
    _many("--must-link", "A B", "Two points that share a cluster.", nargs=2),
    _many("--cannot-link", "A B", "Two points that do not.", nargs=2),
    _many("--together", "COLUMN", "Rows with equal values here share a cluster."),
    _many("--apart", "COLUMN", "Rows with equal values here do not."),
    _many(
        "--quota",
        "COLUMN=VALUE N",
        "Each cluster has N such rows: 2, 1-3, 2+, or 0,2+ for none or two or more.",
        type=(str, _RangeType()),
    ),
    _many("--one-per", "COLUMN", "As --apart, for values that have any number of rows."),
    _many("--distinct", "COLUMN N", "Each has N different values here.", type=(str, _RangeType())),
    _many("--in-cluster", "POINT N", "The point is in cluster N.", nargs=2),
    _many("--not-in-cluster", "POINT N", "The point is not in cluster N.", nargs=2),
    option("--max-diameter", type=float, metavar="D", help="No cluster is wider than D."),
    option("--min-separation", type=float, metavar="D", help="Clusters are at least D apart."),
    option("--two-diameter", type=float, nargs=2, metavar="D0 D1", help="For clusters 0 and 1."),
    option(
        "--min-size", type=float, callback=_size, metavar="N", help="The least size of a cluster."
    ),
    option(
        "--max-size",
        type=float,
        callback=_size,
        metavar="N",
        help="The greatest size of a cluster.",
    ),
    option("--size-column", metavar="COLUMN", help="Sizes add up this column, not rows."),
    _many(
        "--size",
        "COLUMN LIMITS",
        "Each cluster's total: 90-110, 90+, 0-110, or 5% around the mean.",
        nargs=2,
    ),
    option("--connected", is_flag=True, help="Each cluster is in one piece."),
    option("--edges", type=FILE, help="Neighbours: pairs, a square table or a graph's file."),
    option("--edge-weight", metavar="NAME", help="The edges' attribute to weigh by, in JSON."),
    _many("--spec", "FILE", "A TOML file, for what flags cannot say.", type=FILE),
    option("--index-base", type=int, metavar="0|1", help="Name points by row, counting from this."),
)
objective = group(
    "Objective",
    option(
        "--minimize",
        "--minimise",
        metavar="TEXT",
        help=f'A value, such as "max(total(hours))", or one of: {", ".join(MINIMIZE)}.',
    ),
    option("--maximize", "--maximise", metavar="TEXT", help=f"A value, or: {', '.join(MAXIMIZE)}."),
    _many("--then", "TEXT", 'The objective that breaks its ties. Begin with "maximize" if so.'),
)
labels = group(
    "Labels",
    option("--labels", type=FILE, help="A table with a column of labels."),
    option("--label-column", metavar="COLUMN", help="That column, if it is not named cluster."),
)
start = group(
    "Labels",
    option("--start", "labels", type=FILE, help="Labels to begin from: the answer is no worse."),
    option("--label-column", metavar="COLUMN", help="Their column, if it is not named cluster."),
    option("--lock", metavar="COLUMN", help="Rows that say yes here keep their clusters."),
    option(
        "--max-moves", type=click.IntRange(0), metavar="N", help="At most N points change cluster."
    ),
    option(
        "--move-cost",
        type=click.FloatRange(0),
        metavar="C",
        help="Each that does adds C to the objective.",
    ),
)
question = group(
    "The question",
    option("--result", type=FILE, help="What solve wrote, if POINTS has no cluster column."),
    option("--with", "joined", nargs=2, multiple=True, metavar="A B", help="Why not together?"),
    option("--without", "parted", nargs=2, multiple=True, metavar="A B", help="Why not apart?"),
    option("--in", "placed", nargs=2, multiple=True, metavar="A CLUSTER", help="Why not there?"),
    _many("--ask", "TEXT", "Any other wish, written as a rule."),
)
moves = group(
    "Search",
    option(
        "--moves",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Up to N old points may move, for a better objective.",
    ),
)
time_limit = group(
    "Search",
    option("--time-limit", type=float, metavar="SECONDS", help="Up to 60, or inf for none."),
)
search = group(
    "Search",
    option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed."),
    option("--jobs", type=int, default=-1, metavar="N", help="Cores to use; by default, all."),
)
backend = group(
    "Search",
    option("--backend", default="auto", metavar="NAME", help="auto, 2sat or a PySAT solver."),
)
epsilon = group(
    "Search",
    option("--epsilon", default=0.0, metavar="E", help="Stop within a factor 1+E of the best."),
)
output = group(
    "Output",
    option(
        "-o",
        "--output",
        type=FILE,
        help="Your table with its clusters: .csv, .xlsx, .parquet or a map.",
    ),
    option("--plot", type=FILE, help="A picture: .png, .svg or .pdf."),
)
report = group("Output", option("--report", type=FILE, help="One self-contained HTML page."))
json = group("Output", option("--json", is_flag=True, help="Print one JSON object."))


def changes(function: Any) -> Any:
    """Add the options that state constraints on points that are already read."""
    return constraints(encoding(link_formats(function)))


def model(function: Any) -> Any:
    """Add every option that describes the points and their constraints."""
    for add in link_formats, encoding, formats, header, people, constraints, count, symmetrize:
        function = add(function)
    return points(function)
