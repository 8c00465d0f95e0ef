"""A workbook that holds the points, the clusters and the rules on separate sheets."""

import re
from dataclasses import replace
from pathlib import Path

from satclust.cli.console import note
from satclust.cli.options import Options
from satclust.errors import InputError
from satclust.files.rows import is_workbook

_CLUSTERS = re.compile(r"\s*cluster(s|[\W_]*table)\s*", re.IGNORECASE)
_RULES = re.compile(r"\s*rules\s*", re.IGNORECASE)
_POINTS = re.compile(r"\s*(people|points|pupils|students|members|guests|roster)\s*", re.IGNORECASE)


def with_sheets(options: Options) -> Options:
    """The options with the file and the sheet of each of the three, as far as there are any."""
    if options.cluster_sheet and not options.cluster_table:
        options = replace(options, cluster_table=options.points)
    if options.rules_sheet and not options.rules:
        options = replace(options, rules=options.points)
    if is_workbook(options.points):
        options = _in_the_workbook(options, _sheets(options.points))
    if options.cluster_table and not options.cluster_sheet:
        sheet = _sheet(options, options.cluster_table, _CLUSTERS, "--cluster-sheet")
        options = replace(options, cluster_sheet=sheet)
    if options.rules and not options.rules_sheet:
        options = replace(
            options, rules_sheet=_sheet(options, options.rules, _RULES, "--rules-sheet")
        )
    return options


def _sheets(path: Path) -> list[str]:
    from satclust.files.workbook import visible_sheets

    return visible_sheets(path)


def _in_the_workbook(options: Options, sheets: list[str]) -> Options:
    """Sheets that are named `clusters` and `rules` are read without being asked for."""
    spoken_for = options.cluster_sheet, options.rules_sheet
    free = [each for each in sheets if each not in spoken_for and not _RULES.fullmatch(each)]
    own = options.sheet or next(iter(free or sheets), None)
    if not options.sheet and own and _CLUSTERS.fullmatch(own):
        own = next(filter(_POINTS.fullmatch, free), own)
    others, given = [each for each in sheets if each != own], options
    named = options.cluster_table or options.cluster_names
    if not named and (sheet := next(filter(_CLUSTERS.fullmatch, others), None)):
        options = replace(options, cluster_table=options.points, cluster_sheet=sheet)
        note(f"{options.points}: took the sheet {sheet!r} for the clusters. If not, rename it.")
    if not options.rules and (sheet := next(filter(_RULES.fullmatch, others), None)):
        options = replace(options, rules=options.points, rules_sheet=sheet)
        note(f"{options.points}: took the sheet {sheet!r} for the rules. If not, rename it.")
    if options is given and options.points not in (options.cluster_table, options.rules):
        return options
    return replace(options, sheet=own)


def _sheet(options: Options, path: Path, usual: re.Pattern[str], flag: str) -> str | None:
    """The one with the usual name, or else the only one that is not spoken for."""
    if not is_workbook(path):
        return None
    sheets = _sheets(path)
    taken = [options.sheet] if path == options.points else []
    taken += [options.rules_sheet] if path == options.rules else []
    taken += [options.cluster_sheet] if path == options.cluster_table else []
    free = [each for each in sheets if each not in taken]
    found = list(filter(usual.fullmatch, free)) or free
    if len(found) != 1:
        raise InputError(f"{path} has the sheets {sheets}. Say which with {flag}.")
    return found[0]
