"""The graph that ``--connected`` and ``--minimize cut`` go by."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from satclust.cli.console import note
from satclust.cli.dataset import Dataset, EdgeList
from satclust.cli.options import Options
from satclust.constraints.connected import Connected, describe_bridges
from satclust.data.edges import Edges
from satclust.data.points import Data
from satclust.data.shapes import are_areas, places
from satclust.errors import InputError, first_true
from satclust.files.graphs import Graph, is_graph_file, read_graph
from satclust.files.ids import locate, unknown_id
from satclust.files.scores import read_listed
from satclust.files.table import caseless


def with_edges(dataset: Dataset, options: Options) -> Dataset:
    """With those of ``--edges``, if it is given."""
    if options.edge_weight and not any(
        map(is_graph_file, [options.edges or Path(), options.points])
    ):
        raise InputError("--edge-weight is for a graph in JSON, as POINTS or in --edges.")
    if options.edges is None:
        return dataset
    return replace(dataset, edges=_read_edges(options.edges, options, dataset))


def _read_edges(path: Path, options: Options, dataset: Dataset) -> EdgeList:
    encoding, first = options.encoding or dataset.table.code_page, options.index_base or 0
    if is_graph_file(path):
        graph = read_graph(path, encoding, options.edge_weight)
        return EdgeList.of(_rows_of(graph, dataset, options)[graph.pairs], graph.weights)
    by_row = dataset.ids is None or options.index_base is not None
    names = [str(row + first) for row in range(dataset.data.n)] if by_row else dataset.ids
    listed = read_listed(path, names, encoding=encoding)
    note(*listed.table.notes)
    if listed.keys:
        return EdgeList.of(listed.pairs, listed.numbers)
    scored = listed.numbers != 0
    return EdgeList(listed.pairs[scored], listed.numbers[scored], directed=True)


def _rows_of(graph: Graph, dataset: Dataset, options: Options) -> np.ndarray:
    """The point of each node: by a column that both tables have, by id, or else in order."""
    nodes, table, n = graph.nodes, dataset.table, dataset.data.n
    own, headings = nodes.strings(0), list(map(caseless, table.header))
    candidates = [] if dataset.ids is None else [(own, dataset.ids)]
    for at, heading in enumerate(map(caseless, nodes.header)):
        if heading in headings and table.is_distinct(column := headings.index(heading)):
            cells = table.strings(column)
            if cells == dataset.ids or at == 0:
                candidates.insert(0, (nodes.strings(at), cells))
    for names, ids in candidates:
        rows = locate(names, ids)
        if rows.min() >= 0 and len(set(rows.tolist())) == len(rows):
            return rows
    numbered = all(map(str.isdecimal, own)) and caseless(nodes.header[0]) in ("id", "unknown")
    known = candidates and 2 * (locate(*candidates[0]) >= 0).sum() > len(own)
    for first in (0, 1) if numbered and not known else ():
        if sorted(map(int, own)) == list(range(first, n + first)):
            note(f"{nodes.path}: took its nodes for the rows of {table.path}, in order.")
            return np.array(list(map(int, own))) - first
    if not candidates:
        raise InputError(
            f"{nodes.path} names its {len(own):,} nodes by {nodes.header[0]!r}, such as "
            f"{own[0]!r}. Say which column of {table.path} has those, with --id."
        )
    names, ids = candidates[0]
    row = first_true(locate(names, ids) < 0)
    fault = "two nodes have one id." if row is None else unknown_id(names[row], ids)
    raise InputError(f"{nodes.path}: {fault}")


def graph_of(options: Options, dataset: Dataset, path: Path | None = None) -> Edges | None:
    """The edges in a file, or those of a map. None for the neighbours of the points themselves."""
    shapes, data = dataset.table.shapes, dataset.data
    if (listed := _read_edges(path, options, dataset) if path else dataset.edges) is not None:
        pairs, weights = listed.undirected()
        return Edges(dataset.names(pairs), weights)
    if shapes is None or not (are_areas(shapes) or options.columns):
        return None
    if are_areas(shapes):
        return Edges.of(shapes, "--connected")
    found = places(shapes)
    located, rule = Data(found.coordinates, found.metric, data.ids), Connected()
    if sentence := describe_bridges([rule], located):
        note(sentence)
    return Edges.of(dataset.names(rule.edges(located)), "--connected")


def neighbours(options: Options, dataset: Dataset, path: Path | None = None) -> Edges | None:
    """The same for `Connected`. In a table of likes, a dislike makes no neighbours."""
    graph = graph_of(options, dataset, path)
    if graph is None or graph.weights.min(initial=0) >= 0:
        return graph
    return Edges(graph.ends[graph.weights > 0], graph.weights[graph.weights > 0])


def edges_to_cut(options: Options, dataset: Dataset, path: Path | None = None) -> Edges:
    """The same, with those neighbours listed."""
    graph = graph_of(options, dataset, path)
    if graph is not None and graph.weights.min(initial=0) < 0:
        raise InputError('A cut takes weights from 0. Use --maximize "sum(within(edges))".')
    return graph or Edges.of(dataset.names(Connected().edges(dataset.data)), "--minimize cut")
