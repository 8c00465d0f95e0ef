"""An objective from the command line: one of the short names, or a value as text."""

import re

import satclust as sc
from satclust import catalog
from satclust.cli.dataset import Dataset
from satclust.cli.graphs import edges_to_cut
from satclust.cli.options import MAXIMIZE, MINIMIZE, OBJECTIVES, Options
from satclust.cli.text.reader import read_value
from satclust.cli.text.syntax import Syntax
from satclust.errors import InputError
from satclust.files.table import caseless, hint_for

_SENSE = re.compile(r"\s*(min|max)imi[sz]e\b:?\s*", re.IGNORECASE)
_NAMES = {"": OBJECTIVES, "Minimize": MINIMIZE, "Maximize": MAXIMIZE}


def with_sense(text: str, sense: str = "") -> tuple[str, str]:
    """The text without a first word "minimize" or "maximize", and that word or else `sense`."""
    if not sense and (found := _SENSE.match(text)):
        return text[found.end() :], f"{found[1].title()}imize"
    return text, sense


def parsed(text: str, sense: str, place: str) -> Syntax | None:
    """An objective's text, or None if it is a name."""
    text, sense = with_sense(text, sense)
    if text in _NAMES[sense]:
        return None
    if text in OBJECTIVES:
        raise InputError(
            f"{place}: {text} can only be {'min' if text in MINIMIZE else 'max'}imized."
        )
    return Syntax(text, place)


def named_objective(
    text: str, sense: str, place: str, options: Options, dataset: Dataset
) -> sc.Objective:
    """With no `sense`, a name has its own, and a text is minimised unless its first word says."""
    syntax, (text, sense) = parsed(text, sense, place), with_sense(text, sense)
    if text == "moves":
        raise InputError(f"{place}: for the fewest moves, give --start and --minimize moves.")
    if syntax is None:
        if text == "cut":
            return sc.MinimizeCut(edges_to_cut(options, dataset))
        return catalog.by_default(catalog.objective_names(sense)[text])
    if re.fullmatch(r"[\w-]+", text) and caseless(text) not in map(caseless, dataset.table.names):
        hint = hint_for(text, _NAMES[sense], f"There are {', '.join(_NAMES[sense])}.", str)
        raise InputError(f"{place}: {text!r} is no objective. {hint}")
    kind = sc.Maximize if sense == "Maximize" else sc.Minimize
    return kind(read_value(syntax, dataset), name=syntax.text)
