"""The graph that ``--connected`` and ``--minimize cut`` go by."""

from pathlib import Path

import numpy as np

from satclust.cli.console import warn
from satclust.cli.dataset import Dataset
from satclust.cli.options import Options
from satclust.constraints.connected import Connected, describe_bridges
from satclust.data.edges import Edges
from satclust.data.points import Data
from satclust.data.shapes import are_areas, places
from satclust.files.scores import read_listed


def graph_of(options: Options, dataset: Dataset, path: Path | None = None) -> Edges | None:
    """The edges in a file, or those of a map. None for the neighbours of the points themselves."""
    shapes, data = dataset.table.shapes, dataset.data
    if path := path or options.edges:
        first = options.index_base or 0
        by_row = dataset.ids is None or options.index_base is not None
        names = [str(row + first) for row in range(data.n)] if by_row else dataset.ids
        listed = read_listed(path, names, encoding=options.encoding or dataset.table.code_page)
        for note in listed.table.notes:
            warn(note, "Note: ")
        once = np.unique(np.sort(listed.pairs), axis=0, return_index=True)[1]
        return Edges(dataset.names(listed.pairs[once]), listed.numbers[once])
    if shapes is None or not (are_areas(shapes) or options.columns):
        return None
    if are_areas(shapes):
        return Edges.of(shapes, "--connected")
    found = places(shapes)
    located, rule = Data(found.coordinates, found.metric, data.ids), Connected()
    if sentence := describe_bridges([rule], located):
        warn(sentence, "Note: ")
    return Edges.of(dataset.names(rule.edges(located)), "--connected")


def edges_to_cut(options: Options, dataset: Dataset, path: Path | None = None) -> Edges:
    """The same, with those neighbours listed."""
    graph = graph_of(options, dataset, path)
    return graph or Edges.of(dataset.names(Connected().edges(dataset.data)), "--minimize cut")
