"""The goals of a job about people, and their order: the worst-off first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import satclust as sc
from satclust.cli.console import note
from satclust.cli.dataset import Dataset
from satclust.cli.options import Options
from satclust.cli.text.syntax import quoted
from satclust.cli.wishes import AVOIDS, RANK, WISHES, UnknownNames, read_ranks, read_wishes
from satclust.errors import InputError
from satclust.files import columns
from satclust.files.table import hint_for, listing
from satclust.modelling.arguments import Column, Pairs
from satclust.objectives.balance import EvenSizes, ExcessImbalance, ImbalanceAtAnySize
from satclust.objectives.combined import Guided
from satclust.tabulation.tables import in_figures

ORDER = (
    *("left out", "avoids", "no wish met", "worst rank", "enough balance", "moves"),
    *("ranks", "wishes", "objective", "balance"),
)
# What each counts in the sum that the search starts from. That of the imbalance is per member.
_GUIDING = {"avoids": 8, "no wish met": 4, "enough balance": 2, "balance": 0.25}
_GUIDING |= {"left out": 16, "moves": 3, "ranks": 2, "wishes": 1}
_SUMS = "objective", "wishes", "ranks", "balance"  # of which the first takes --move-cost


class Goal(NamedTuple):
    """`key` is its name in an order, and `words` tells how some labels do, given its value."""

    key: str
    objective: sc.Objective
    words: Callable[[float, np.ndarray], str]

    @classmethod
    def of(cls, key: str, objective: sc.Objective, end: str = "") -> "Goal":
        label = objective.quantity.removeprefix("number of ")
        return cls(key, objective, lambda value, _: f"{label}: {in_figures(value)}{end}")


def with_named_cells(dataset: Dataset, options: Options) -> Dataset:
    """With the wishes, the avoids and the choices. One error lists what is wrong in any of them."""
    readers: list[tuple[str, Sequence[str], Callable[..., np.ndarray]]] = [
        ("--wishes", options.wishes, read_wishes),
        ("--avoid", options.avoid, read_wishes),
        ("--choices", options.choices, read_ranks),
    ]
    found, faults = dict[str, np.ndarray](), list[str]()
    for flag, names, read in (each for each in readers if each[1]):
        try:
            found[flag] = read(dataset, [dataset.table.column(name, flag) for name in names])
        except UnknownNames as error:
            faults += error.faults
    if faults:
        raise UnknownNames(dataset.table, faults)
    if (pairs := found.get("--wishes")) is not None:
        dataset = replace(dataset, wishes=Pairs(dataset.names(pairs), np.ones(len(pairs)), WISHES))
    if (pairs := found.get("--avoid")) is not None:
        dataset = replace(dataset, avoids=pairs[np.unique(np.sort(pairs), True, axis=0)[1]])
    if (ranks := found.get("--choices")) is not None:
        dataset = replace(dataset, ranks=Column.of_table(ranks, "--choices", RANK))
    return dataset


def about_people(dataset: Dataset, options: Options, outliers: int) -> Iterator[Goal]:
    """Those that ``--avoid``, ``--wishes``, ``--choices`` and ``--balance`` set."""
    data = dataset.data
    if outliers and (options.avoid or options.wishes or options.choices):
        left_out = data.n - sc.count().sum()  # or the other goals would gain by leaving people out
        yield Goal.of("left out", sc.Minimize(left_out, name="number of people left out"))
    if (avoids := dataset.avoids) is not None:
        together = sc.within(dataset.names(avoids), name=AVOIDS).sum()
        goal = sc.Minimize(together, name="number of avoids broken")
        yield Goal.of("avoids", goal, f" of {len(avoids):,}")
    if (wishes := dataset.wishes) is not None:
        met = sc.Measure("mates", (wishes,))
        goal = sc.Minimize((met < 1).sum(), name="number of people with no wish met")
        yield Goal.of("no wish met", goal)
        most = sc.Maximize(met.sum(), name="number of wishes met")
        yield Goal.of("wishes", most, f" of {len(wishes.ends):,}")
    if dataset.ranks is not None:
        rank = sc.Measure("chosen", (dataset.ranks,))
        yield Goal.of("worst rank", sc.Minimize(rank.max(), name="worst rank"))
        yield Goal.of("ranks", sc.Minimize(rank.sum(), name="sum of the ranks"))
    if options.balance:
        balanced = tuple(_balanced(dataset, name) for name in dict.fromkeys(options.balance))

        def enough(excess: float, labels: np.ndarray) -> str:
            short = [x for x in balanced if ExcessImbalance((x,)).evaluate(data, labels)]
            verdict = f"no, in {listing([str(x.title) for x in short])}" if excess else "yes"
            return f"balance good enough: {verdict}"

        yield Goal("enough balance", ExcessImbalance(balanced), enough)
        yield Goal.of("balance", ImbalanceAtAnySize(balanced))


def _balanced(dataset: Dataset, name: str) -> Column:
    table = dataset.table
    column = table.column(name, "--balance")
    heading, categories = table.names[column], columns.read_categories(table, column)
    kinds = len(set(categories) - {None})
    if kinds > 2 and columns.holds_amounts(table, column):
        amounts = columns.read_amounts(table, column, dataset.decimal)
        return Column.of_numbers(amounts, f"--balance {heading}", quoted(heading), blanks=True)
    if kinds > 0.8 * len(table) > 8:
        note(f"nearly all cells of {heading!r} differ, and they are balanced as text.")
    return Column(tuple(categories), quoted(heading))


def of_objective(objective: sc.Objective) -> Iterator[Goal]:
    """Those of ``--minimize`` and ``--then``."""
    for each in objective.objectives if isinstance(objective, sc.Lexicographic) else [objective]:
        key = "moves" if isinstance(each, sc.MinimizeMoves) else "objective"
        yield Goal.of(key, each)


def in_order(goals: Sequence[Goal], first: Sequence[str]) -> list[Goal]:
    """The goals that a spec puts `first`, and then the others as usual."""
    if unknown := [key for key in first if key not in ORDER]:
        hint = hint_for(unknown[0], ORDER, f"It takes: {', '.join(ORDER)}.")
        raise InputError(f"The order of the goals has {unknown[0]!r}. {hint}")
    order = [*first, *ORDER]
    found = sorted(goals, key=lambda goal: order.index(goal.key))
    keys = [goal.key for goal in found]
    if "balance" in keys and keys.index("enough balance") >= keys.index("balance") - 1:
        del found[keys.index("enough balance")]  # nothing ranks between the two
    return found


def priced(goals: Sequence[Goal], price: sc.Objective) -> list[Goal]:
    """The goals with a price on the moves, which is added to the main sum among them."""
    main = next((goal for key in _SUMS for goal in goals if goal.key == key), goals[-1])
    label = f"{main.objective.quantity}, with the cost of the moves"
    sign = main.objective.sign
    both = Goal(main.key, main.objective + price, lambda x, _: f"{label}: {in_figures(sign * x)}")
    return [both if goal is main else goal for goal in goals]


def even_sizes() -> Goal:
    return Goal("sizes", EvenSizes(), lambda spread, _: f"even sizes: {_spread(spread)}")


def _spread(spread: float) -> str:
    return "yes" if spread <= 1 else f"no, they differ by {spread:,}"


def as_objective(goals: Sequence[Goal], size: float) -> sc.Objective:
    """The goals for clusters of about some size. `EvenSizes` stands last, and puts sizes first."""
    goals = sorted(goals, key=lambda goal: goal.key == "sizes")
    objectives, keys = [goal.objective for goal in goals], [goal.key for goal in goals]
    if len(goals) == 1:
        return objectives[0]
    if "wishes" not in keys and "enough balance" not in keys:
        return sc.Lexicographic(*objectives)
    factors = _GUIDING | {"balance": _GUIDING["balance"] * size}
    return Guided(objectives, [factors.get(key, 0) for key in keys])
