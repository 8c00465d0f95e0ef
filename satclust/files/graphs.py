"""Read a graph: GeoDa's weights, a METIS graph, or networkx's JSON as GerryChain saves it."""

import json
import warnings
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from satclust.errors import InputError, first_true
from satclust.files.cells import TEXT, spell
from satclust.files.ids import locate, read_ids
from satclust.files.table import Table, listing, new_table
from satclust.files.text import read_text

_GEODA, _METIS = (".gal", ".gwt"), (".graph", ".metis")


class Graph(NamedTuple):
    """Nodes, and the edges between them.

    Attributes
    ----------
    nodes
        A table of the nodes' ids, and then their attributes.
    pairs, weights
        Each edge as two rows of that table, and its weight. An edge may be listed both ways.
    """

    nodes: Table
    pairs: np.ndarray
    weights: np.ndarray


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_graph_file(path: Path) -> bool:
    return _kind(path) in (*_GEODA, *_METIS, ".json")


def read_graph(path: Path, encoding: str | None = None, weight: str | None = None) -> Graph:
    """`weight` names the attribute that holds the edges' weights in JSON."""
    text = read_text(path, encoding)[0]
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if _kind(path) == ".json":
        graph = _read_json(path, text, weight)
    elif weight is not None:
        raise InputError(f"--edge-weight is for a graph in JSON. {path} has one kind of weight.")
    else:
        graph = (_read_geoda if _kind(path) in _GEODA else _read_metis)(path, text)
    if (at := first_true(~np.isfinite(graph.weights))) is not None:
        a, b = graph.nodes.cells[graph.pairs[at], 0]
        raise InputError(f"{path}: the edge from {a} to {b} has the weight {graph.weights[at]}.")
    proper = graph.pairs[:, 0] != graph.pairs[:, 1]
    return graph._replace(pairs=graph.pairs[proper], weights=graph.weights[proper])


def _nodes(path: Path, columns: dict[str, list[Any]]) -> Table:
    cells = np.array([list(map(spell, each)) for each in columns.values()], TEXT).T
    if not len(cells):
        raise InputError(f"{path} has no nodes.")
    table = new_table(path, list(columns), cells)
    read_ids(table, 0)
    return table


def _read_geoda(path: Path, text: str) -> Graph:
    """The first line has the number of nodes, or `0 count layer key`."""
    if not find_spec("libpysal"):
        raise InputError(f"Reading {path} needs libpysal: pip install 'satclust[geo]'")
    first, *lines = text.strip().splitlines()
    words, is_gal = first.split(), _kind(path) == ".gal"
    count, key = words[len(words) > 1], words[-1] if len(words) > 3 else "id"
    if not count.isdecimal():
        raise InputError(f"{path}, line 1: {first[:60]!r} does not give the number of nodes.")
    if not is_gal:
        lines = [line for line in lines if line.strip()]
    elif len(lines) > 2 * int(count):
        raise InputError(f"{path} lists more than the {count} nodes that its first line states.")
    try:
        ids, neighbours, weights = _by_libpysal(_kind(path), [f"0 {count} layer key", *lines])
    except (ValueError, KeyError) as error:
        cause = f"the neighbour {error} has no entry" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is cut off, or is not a GeoDa weights file ({cause}).") from None
    for node, line in zip(ids, lines[::2], strict=False) if is_gal else ():
        if int(line.split()[1]) != len(neighbours[node]):
            raise InputError(f"{path}: {node} has not the {line.split()[1]} neighbours stated.")
    ends = [end for node in ids for other in neighbours[node] for end in (node, other)]
    ids = list(dict.fromkeys([*ids, *ends]))
    if len(ids) > int(count):
        raise InputError(f"{path} names {len(ids):,} nodes, but its first line states {count}.")
    nodes = _nodes(path, {key: ids})
    if len(ids) < int(count):
        nodes = nodes.with_note(f"{int(count) - len(ids):,} nodes have no edge, so it omits them.")
    return Graph(nodes, locate(ends, ids).reshape(-1, 2), np.array(weights, float))


def _by_libpysal(suffix: str, lines: list[str]) -> tuple[list[str], Any, list[float]]:
    """It opens files itself, and only clean ones."""
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):  # of islands
        from libpysal import io

        copy = Path(folder, f"weights{suffix}")
        copy.write_text("\n".join(lines) + "\n")
        with closing(io.open(str(copy))) as file:
            found = file.read()
    ids = list(found.id_order)
    return ids, found.neighbors, [weight for node in ids for weight in found.weights[node]]


def _read_metis(path: Path, text: str) -> Graph:
    """The first line is `n m [format [weights]]`. Each node then has a line."""
    numbered = enumerate(text.splitlines(), start=1)
    lines = [(number, line) for number, line in numbered if not line.lstrip().startswith("%")]
    while lines and not lines[0][1].strip():
        del lines[0]
    header, *rows = list(_whole_numbers(path, lines)) or [[]]
    if not 2 <= len(header) <= 4 or not set(f"{[*header, 0][2]:03}") <= set("01"):
        raise InputError(f"{path} does not begin with the numbers of nodes and of edges.")
    n, m, form, n_weights = [*header, *[0, 1][len(header) - 2 :]]
    has_size, has_weights, weighted = (digit == "1" for digit in f"{form:03}"[-3:])
    if any(rows[n:]) or len(rows) < n - 1 or n_weights > max(map(len, rows), default=0) + 1:
        raise InputError(f"{path} states {n:,} nodes, but has lines for {len(rows):,}.")
    rows, headings = [*rows, []][:n], ["size"] if has_size else []
    if has_weights:
        headings += [f"weight{at + 1}" for at in range(n_weights)] if n_weights > 1 else ["weight"]
    lead, step = len(headings), 2 if weighted else 1
    for (number, _), row in zip([*lines[1:], lines[-1]], rows, strict=False):
        others = row[lead::step]
        if len(row) < lead or (len(row) - lead) % step or not all(0 < x <= n for x in others):
            raise InputError(f"{path}, line {number} does not list neighbours from 1 to {n:,}.")
    sources = np.repeat(np.arange(n), [(len(row) - lead) // step for row in rows])
    listed = np.fromiter(chain.from_iterable(row[lead:] for row in rows), float).reshape(-1, step)
    if len(listed) != 2 * m:
        raise InputError(f"{path} states {m:,} edges, but lists {len(listed) / 2:,.10g}.")
    columns = {name: [row[at] for row in rows] for at, name in enumerate(headings)}
    nodes = _nodes(path, {"id": list(range(1, n + 1))} | columns)
    pairs = np.column_stack([sources, listed[:, 0].astype(np.int64) - 1])
    return Graph(nodes, pairs, listed[:, 1] if weighted else np.ones(len(pairs)))


def _whole_numbers(path: Path, lines: list[tuple[int, str]]) -> Iterator[list[int]]:
    for number, line in lines:
        words = line.split()
        if not all(word.isdecimal() and len(word) < 16 for word in words):
            raise InputError(f"{path}, line {number}: a METIS graph has only whole numbers.")
        yield list(map(int, words))


def _read_json(path: Path, text: str, weight: str | None) -> Graph:
    graph = _by_networkx(path, text)
    attributes = dict.fromkeys(name for _, own in graph.nodes(data=True) for name in own)
    columns = {name: [own.get(name) for _, own in graph.nodes(data=True)] for name in attributes}
    nodes = _nodes(path, {"id": list(graph)} | columns | {"id": list(graph)})
    rows, edges = {node: row for row, node in enumerate(graph)}, list(graph.edges(data=True))
    known = list(dict.fromkeys(name for *_, own in edges for name in own if name != "id"))
    if weight is not None and weight not in known:
        raise InputError(f"{path} has no {weight!r} on its edges, but {listing(known) or 'none'}.")
    weights = [own.get(weight) if weight else own.get("weight", 1) for *_, own in edges]
    for (a, b, _), each in zip(edges, weights, strict=True):
        if not isinstance(each, int | float):
            raise InputError(f"{path}: the edge from {a} to {b} has the weight {each!r}.")
    pairs = np.array([(rows[a], rows[b]) for a, b, _ in edges], np.int64).reshape(-1, 2)
    return Graph(nodes, pairs, np.array(weights, float))


def _by_networkx(path: Path, text: str) -> Any:
    import networkx as nx

    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    forms = [
        x for x in ("adjacency", "links", "edges") if isinstance(content, dict) and x in content
    ]
    if not forms or "nodes" not in content:
        raise InputError(
            f"{path} is not a graph as networkx saves one, with nodes and their adjacency or "
            "links. If it is a map, end its name in .geojson."
        )
    try:
        if forms[0] == "adjacency":
            graph = nx.adjacency_graph(content, multigraph=False)
        else:
            graph = nx.node_link_graph(content, multigraph=False, edges=forms[0])
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise InputError(f"{path} is not a graph as networkx saves one ({error!r}).") from None
    if len(graph) != len(content["nodes"]):
        raise InputError(f"{path} repeats a node's id, or has an edge to a node that it omits.")
    return graph
