"""Why the engine keeps its graphs in arrays, while `ConstraintGraph` uses networkx."""

import networkx as nx
import numpy as np

from benchmarks.common import median_time, table
from satclust.graph.sparse import Graph, components, inductive_order
from satclust.native import pairs


def row(n, m):
    edges = pairs(np.random.default_rng(0).integers(n, size=(m, 2)))
    edges = edges[edges[:, 0] != edges[:, 1]]

    def by_arrays():
        return components(n, edges).max() + 1, inductive_order(Graph.from_edges(n, edges))[1].max()

    def by_networkx():
        graph = nx.empty_graph(n)
        graph.add_edges_from(edges.tolist())
        return nx.number_connected_components(graph), max(nx.core_number(graph).values())

    (ours, seconds), (theirs, peer) = median_time(by_arrays), median_time(by_networkx, 1)
    assert ours == theirs
    return [n, m, 1e3 * seconds, 1e3 * peer, peer / seconds]


def run():
    rows = [row(200, 5_000), row(10_000, 10_000), row(58_000, 1_000_000)]
    return f"""## Graphs as arrays

Building a random graph, and finding its components and its inductive order. One solve does this up to hundreds
of times on small graphs, and once on the graph of all the links.

{table(["Nodes", "Edges", "Arrays, ms", "networkx, ms", "Ratio"], rows)}"""
