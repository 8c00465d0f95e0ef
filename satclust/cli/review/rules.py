"""The rules as a list in words, and the ways out of a conflict among them."""

import re
from collections.abc import Iterator
from itertools import chain, filterfalse, islice
from typing import Any

import numpy as np

import satclust as sc
from satclust.cli.console import in_flags
from satclust.cli.review.edits import Refused
from satclust.cli.review.view import View, is_lock
from satclust.constraints.locks import SwitchedOff
from satclust.errors import InputError
from satclust.files.names import fold
from satclust.report.constraints import one_by_one

_LISTED, _SEARCHED, _CITED = 100, 20_000, 20
_DOUBT, _SUSPECTS = 0.2, 8  # the chances rank the answers well, and are too rough for more
_REPAIR_SECONDS = 5


class RuleList:
    """Lists rules and repairs, and remembers them, so that the page can name one by a key."""

    def __init__(self, view: View) -> None:
        self.view, self._offered = view, dict[str, sc.Constraint]()
        self.repairs: list[sc.Repair] = []

    def offered(self, key: Any) -> sc.Constraint:
        if not isinstance(key, str) or key not in self._offered:
            raise InputError("That rule is no longer listed.")
        return self._offered[key]

    def replacing(self, old: list[sc.Constraint], new: list[sc.Constraint]) -> list[sc.Constraint]:
        """The rules with some in the place of others, which may be single links of a bundle."""
        found, waiting, data = list[sc.Constraint](), list(old), self.view.data
        for rule in self.view.rules:
            own = [each for each in waiting if rule.without(data, [each]) is not rule]
            waiting = [each for each in waiting if not any(each is x for x in own)]
            left = rule.without(data, own) if own else rule
            found += [] if left is None else [left]
            if own:
                found, new = found + new, []
        if waiting:
            raise InputError("That rule is no longer listed.")
        return found + new

    def _pair(self, rule: sc.Constraint) -> list[int] | None:
        points = rule.points if isinstance(rule, sc.MustLink | sc.CannotLink) else ()
        return self.view.data.rows(points).tolist() if len(points) == 2 else None

    def words(self, rule: sc.Constraint) -> str:
        """A link has the records' own names and words."""
        if (rows := self._pair(rule)) is None:
            return rule.describe(self.view.data)
        names = [(self.view.names[row], self.view.words(row)) for row in rows]
        first, second = (f"{name} \u201c{words}\u201d" if words else name for name, words in names)
        how = "together" if isinstance(rule, sc.MustLink) else "apart"
        return f"{first} and {second} must be {how}"

    def _listed(self, rule: sc.Constraint) -> dict[str, Any]:
        key = next(key for key in self._keys(rule) if self._offered.get(key, rule) == rule)
        self._offered[key], off = rule, isinstance(rule, SwitchedOff)
        on, inner = unwrapped(rule)
        weight = on.weight if isinstance(on, sc.Soft) else None
        return {
            "key": key,
            "text": self.words(inner),
            "rows": self._pair(inner),
            "off": off,
            "weight": weight if isinstance(weight, int | float | None) else "its own",
        }

    def _keys(self, rule: sc.Constraint) -> Iterator[str]:
        """Two rules may print alike, where their data is only summed up."""
        return (f"{rule!r} {turn}" for turn in range(len(self._offered) + 1))

    def listing(self, search: str) -> dict[str, Any]:
        """The suspects, then the rules that are no links, and then the links from the latest."""
        view, rules = self.view, self.view.rules
        suspects = view.live.suspects(_DOUBT)[:_SUSPECTS] if view.learns else []
        doubted, wanted = set(suspects), fold(search.strip())
        links, others = list(filter(_is_link, rules)), filterfalse(_is_link, rules)
        rest = chain(others, one_by_one(reversed(links), view.data))
        listed = islice(chain(suspects, (x for x in rest if x not in doubted)), _SEARCHED)
        matching = (x for x in listed if not wanted or wanted in fold(self.words(x)))
        shown = [self._listed(x) | {"suspect": x in doubted} for x in islice(matching, _LISTED + 1)]
        return {"rules": shown[:_LISTED], "more": len(shown) > _LISTED}

    def refusal(self, refused: Refused, with_repairs: bool) -> dict[str, Any]:
        """The few rules that forbid a change, why, and the repairs."""
        conflict, view = refused.update.conflict, self.view
        if conflict is None:
            why = ["No valid labels were found in the time that the page waits."]
            return {"rules": [], "own": [], "locks": [], "why": why, "repairs": []}
        own = [
            cited
            for cited in conflict.constraints[:_CITED]
            if any(rule.without(view.data, [cited]) is not rule for rule in view.rules)
        ]
        pinned = [x.point for x in conflict.constraints if isinstance(x, sc.InCluster)]
        locks = np.intersect1d(view.data.rows(pinned), view.locked).tolist()
        first = len(self.repairs)
        if with_repairs and refused.constraints:
            model = view.live.model.replace(constraints=refused.constraints)
            found = model.repairs(view.live.objective, time_limit=_REPAIR_SECONDS)
            self.repairs += [x for x in found if not any(map(is_lock, x.dropped))]
        return {
            "rules": list(conflict.rules),
            "own": list(map(self._listed, own)),
            "locks": [[row, view.names[row]] for row in locks[:_CITED]],
            "why": list(conflict.reasons),
            "repairs": [
                [repair_in_words(repair), at if repair.kind in ("drop", "limit") else None]
                for at, repair in enumerate(self.repairs[first:], first)
            ],
        }


def unwrapped(rule: sc.Constraint) -> tuple[sc.Constraint, sc.Constraint]:
    """The rule when it is switched on, and that when it is hard."""
    on = rule.constraint if isinstance(rule, SwitchedOff) else rule
    return on, on.constraint if isinstance(on, sc.Soft) else on


def _is_link(rule: sc.Constraint) -> bool:
    return isinstance(unwrapped(rule)[1], sc.MustLink | sc.CannotLink | sc.Links)


def repair_in_words(repair: sc.Repair) -> str:
    """A repair that the page cannot make keeps the flag that would."""
    text = in_flags(str(repair))
    for code in map(repr, (*repair.dropped, *repair.added)):
        text = text.replace(code, "")
    return re.sub(r" \[( to )?\]", "", text)
