"""What some labels break, their totals, and who gains or loses between two labellings."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from satclust.cli.review.view import View, identical
from satclust.constraints.statement import Statement
from satclust.errors import first_few
from satclust.expressions.node import Axis
from satclust.native import Ints
from satclust.report.handout import violation_in_words
from satclust.search.stages import beats
from satclust.tabulation.quantities import quantities
from satclust.tabulation.tables import Reading, Tables, in_figures, limits_in_words
from satclust.tolerance import margins

_MOST_FAULTS, LISTED = 2_000, 40
_REMEMBERED = 4  # labellings


class Checked:
    """One labelling under the rules. Those leave out the locks, which follow a hand move."""

    def __init__(self, checks: "Checks", labels: Ints) -> None:
        statement, data = checks.statement, checks.statement.data
        self.labels, self.tables = labels, Tables(statement, checks.objective, labels)
        self.tables.quantities = checks.quantities
        hard = list(islice(statement.hard_violations(labels), _MOST_FAULTS))
        soft = list(islice(statement.soft_violations(labels), _MOST_FAULTS))
        self.valid = not hard
        self.broken, self.given_up = (
            [violation_in_words(x, data) for x in own] for own in (hard, soft)
        )
        self.marked = {row for each in hard if len(each.rows) <= LISTED for row in each.rows}
        self.by_cluster = self.tables.readings(Axis.CLUSTERS, distances=False)
        self.by_point = self.tables.readings(Axis.POINTS, distances=False)
        self.goals = [(goal, goal.evaluate(data, labels)) for goal in checks.goals]

    def totals(self, cluster: int) -> list[dict[str, Any]]:
        """Each measure of a cluster beside its limits, and whether it is outside them."""
        at = int(np.searchsorted(self.tables.clusters, cluster))
        if cluster < 0 or cluster not in self.tables.clusters[at : at + 1]:
            return []
        found = []
        for reading in self.by_cluster:
            value, (low, high) = reading.values[at], (each[at] for each in reading.range)
            slack = margins(np.abs([value]))[0]
            found.append(
                {
                    "heading": reading.quantity.heading,
                    "value": in_figures(value),
                    "limits": limits_in_words(low, high),
                    "outside": bool(
                        self.tables.sizes[at] and (value < low - slack or value > high + slack)
                    ),
                }
            )
        return found


class Checks:
    """Checks labellings, and remembers the last few. It is good while the rules stay the same."""

    def __init__(self, view: View) -> None:
        self.view, self.rules, self.objective = view, view.rules, view.live.objective
        self.statement = self.objective.implied(Statement.of(view.model_with(self.rules)))
        self.quantities = quantities(self.statement, self.objective)
        self.goals = list(self.objective.leaves())
        if view.data.n > 20_000:  # on so many, an objective by distances can take seconds
            self.goals = [
                each for each in self.goals if each.adds_up or not view.data.has_distances
            ]
        self._known: dict[bytes, Checked] = {}

    def are_current(self, view: View) -> bool:
        return view is self.view and identical(view.rules, self.rules)

    def of(self, labels: Ints) -> Checked:
        key = labels.tobytes()
        self._known[key] = self._known.pop(key) if key in self._known else Checked(self, labels)
        if len(self._known) > _REMEMBERED:
            del self._known[next(iter(self._known))]
        return self._known[key]

    def between(self, old: Ints, new: Ints, locked: Any = ()) -> dict[str, Any]:
        """Who moves, and sentences on what gets worse and what gets better."""
        before, after, view = self.of(old), self.of(new), self.view
        rows = np.flatnonzero(old != new).tolist()
        locked, better = np.intersect1d(rows, locked).astype(int), list[str]()
        worse = [f"{view.names[row]} is locked, and the lock moves too" for row in locked]
        for (goal, was), (_, now) in zip(before.goals, after.goals, strict=True):
            if in_figures(was) != in_figures(now):
                sentence = f"{goal.quantity}: from {in_figures(was)} to {in_figures(now)}"
                (better if beats(goal.sign * now, goal.sign * was) else worse).append(sentence)
        for readings in zip(before.by_point, after.by_point, strict=True):
            for sentence, gains in self._by_person(*readings):
                (better if gains else worse).append(sentence)
        worse += _new(after.given_up, before.given_up)
        touched = np.union1d(old[rows], new[rows]).tolist() if len(rows) <= 2 else []
        return {
            "moved": [
                [row, view.names[row], view.title(old[row]), view.title(new[row])] for row in rows
            ],
            "breaks": first_few(_new(after.broken, before.broken), LISTED),
            "worse": first_few(worse, LISTED),
            "better": first_few(better, LISTED),
            "totals": {cluster: after.totals(cluster) for cluster in touched},
        }

    def _by_person(self, was: Reading, now: Reading) -> Iterator[tuple[str, bool]]:
        """A sentence for each person whose value changes, and whether they gain. Worst first."""
        senses = was.quantity.senses - {0}
        if len(senses) != 1:
            return
        (sense,), rows = senses, np.flatnonzero(np.abs(now.values - was.values) > 0)
        for row in rows[np.argsort(sense * now.values[rows], kind="stable")].tolist():
            first, second = was.values[row], now.values[row]
            change = f"from {in_figures(first)} to {in_figures(second)}"
            name, gains = self.view.names[row], sense * second > sense * first
            yield f"{name}, {was.quantity.heading}: {change}", gains


def _new(sentences: list[str], known: list[str]) -> list[str]:
    old = set(known)
    return [each for each in sentences if each not in old]
