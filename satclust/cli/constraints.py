"""Turn flags and files of links into constraints."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np

import satclust as sc
from satclust.cli.console import note
from satclust.cli.dataset import Dataset
from satclust.cli.graphs import neighbours
from satclust.cli.options import Options
from satclust.errors import InputError
from satclust.files.links import read_links


def from_flags(options: Options, dataset: Dataset, edges_used: bool) -> list[sc.Constraint]:
    """Every constraint that the flags state, but for texts. Those may have used ``--edges``."""
    if options.index_base not in (None, 0, 1):
        raise InputError(f"--index-base takes 0 or 1, not {options.index_base}.")
    goals = options.minimize, *options.then, *(options.between or ())
    if options.edges and not (options.connected or "cut" in goals or edges_used):
        raise InputError("--edges says who are neighbours. Add --connected, or --minimize cut.")
    return [
        *(each for path in options.constraints for each in _from_file(path, options, dataset)),
        *_on_points(options, dataset),
        *(each for rule in column_rules(options, dataset) for each in from_column(dataset, *rule)),
        *_counts(options, dataset),
        *_limits(options, dataset),
        *(_total(options, dataset, *each) for each in options.size),
        *([sc.Connected(neighbours(options, dataset))] if options.connected else []),
    ]


def _from_file(path: Path, options: Options, dataset: Dataset) -> Iterator[sc.Constraint]:
    """One `Links` for the hard links, and one for the soft ones."""
    try:
        links = read_links(
            path,
            dataset.data.n,
            dataset.ids,
            options.index_base,
            decimal=options.constraints_decimal,
            delimiter=options.constraints_delimiter,
            sheet=options.constraints_sheet,
            encoding=options.encoding or dataset.table.code_page,
        )
    except InputError as error:
        raise InputError(_own_flags(str(error))) from None
    note(*map(_own_flags, links.notes))
    pairs, weights = dataset.names(links.pairs), np.nan_to_num(links.weights)
    for chosen in weights == 0, weights != 0:
        must, cannot = chosen & links.must, chosen & ~links.must
        bundle = sc.Links(pairs[must], pairs[cannot])
        own = np.append(weights[must], weights[cannot])
        if len(own):
            yield sc.Soft(bundle, own if np.ptp(own) else own[0]) if own[0] else bundle


def _own_flags(message: str) -> str:
    """A file of links has format flags of its own, since it is often saved another way."""
    return re.sub(r"--(?=delimiter|decimal|sheet)", "--constraints-", message)


def _on_points(options: Options, dataset: Dataset) -> Iterator[sc.Constraint]:
    def point(name: str, flag: str) -> Hashable:
        return dataset.point(name, options.index_base, flag)

    for pair in options.must_link:
        yield sc.MustLink(*(point(name, "--must-link") for name in pair))
    for pair in options.cannot_link:
        yield sc.CannotLink(*(point(name, "--cannot-link") for name in pair))
    for name, cluster in options.in_cluster:
        yield sc.InCluster(point(name, "--in-cluster"), dataset.find_cluster(cluster))
    for name, cluster in options.not_in_cluster:
        yield sc.NotInCluster(point(name, "--not-in-cluster"), dataset.find_cluster(cluster))


def column_rules(options: Options, dataset: Dataset) -> list[tuple[str, int]]:
    """Each ``--together`` and ``--apart``, with the column that it names."""
    named = {"--together": options.together, "--apart": options.apart}
    return [(flag, dataset.table.column(name, flag)) for flag in named for name in named[flag]]


def from_column(
    dataset: Dataset, flag: str, column: int, since: int = 0
) -> Iterator[sc.Constraint]:
    """What ``--together`` or ``--apart`` asks of the rows from `since` on."""
    groups = [group for group in dataset.groups(column) if group[-1] >= since]
    if flag == "--apart":
        yield from (sc.CannotLink(*map(dataset.data.name, group)) for group in groups)
    else:  # as pairs, so that a conflict cites two rows and not them all
        pairs = [(first, row) for first, *others in groups for row in others if row >= since]
        yield sc.Links(must=dataset.names(np.array(pairs, dtype=int)))


def _counts(options: Options, dataset: Dataset) -> Iterator[sc.Constraint]:
    for condition, (least, most, or_none) in options.quota:
        marked = dataset.marked(condition, "--quota")
        yield sc.Quota(
            marked, least or (0 if most is None else None), most, or_none=or_none, name=condition
        )
    for name in options.one_per:
        yield sc.OnePer(dataset.values(dataset.table.column(name, "--one-per")), name=name)
    for name, (least, most, or_none) in options.distinct:
        if or_none:
            raise InputError("--distinct takes one range, such as 3+ or 1-6.")
        values = dataset.values(dataset.table.column(name, "--distinct"))
        yield sc.Distinct(values, least or (0 if most is None else None), most, name=name)


def _limits(options: Options, dataset: Dataset) -> Iterator[sc.Constraint]:
    if options.max_diameter is not None:
        yield sc.MaxDiameter(options.max_diameter)
    if options.min_separation is not None:
        yield sc.MinSeparation(options.min_separation)
    if options.two_diameter:
        yield sc.TwoDiameter(*options.two_diameter)
    sizes, weights = (options.min_size, options.max_size), None
    if options.size_column:
        if sizes == (None, None):
            raise InputError("--size-column needs a limit: --min-size or --max-size.")
        column = dataset.table.column(options.size_column, "--size-column")
        weights = dataset.weights(
            column, options.decimal, signed=min(filter(None, sizes), default=0) < 0
        )
    if sizes != (None, None):
        yield sc.ClusterSize(*sizes, weights=weights, name=options.size_column)


def _total(options: Options, dataset: Dataset, name: str, limits: str) -> sc.Constraint:
    """What one ``--size`` asks."""
    number = r"(\d+(?:\.\d*)?(?:e\d+)?|\.\d+)"
    match = re.fullmatch(rf"{number}(?:(%)|(\+)|(?:-|\.\.){number})?", limits.replace(" ", ""))
    if not match or float(match[1]) > float(match[4] or "inf"):
        raise InputError(f"--size {name}: {limits!r} is not a range such as 90-110, 90+ or 5%.")
    weights = dataset.weights(dataset.table.column(name, "--size"), options.decimal)
    low, high = float(match[1]), None if match[3] else float(match[4] or match[1])
    if match[2]:
        if not isinstance(options.clusters, int):
            raise InputError(f"--size {name} {limits} is around the mean, so give -k one number.")
        mean = sum(weights) / options.clusters
        low, high = max(mean * (1 - low / 100), 0), mean * (1 + low / 100)
    whole = (int(each) if each and each % 1 == 0 else each for each in (low or None, high))
    return sc.ClusterSize(*whole, weights=weights, name=name)
