"""The engine's array graphs, against networkx."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from satclust.graph.cliques import large_clique
from satclust.graph.colouring import ConflictGraph, dsatur
from satclust.graph.sparse import Graph, components, inductive_order, odd_cycle
from satclust.native import pairs


@given(st.integers(2, 25), st.floats(0, 1), st.integers(0, 100))
def test_arrays_agree_with_networkx(n, density, seed):
    reference = nx.gnp_random_graph(n, density**2, seed)
    edges = pairs(list(reference.edges))
    graph, part = Graph.from_edges(n, edges), components(n, edges)
    found = [set(np.flatnonzero(part == each)) for each in np.unique(part)]
    assert found == sorted(nx.connected_components(reference), key=min)
    order, level = inductive_order(graph)
    assert dict(zip(order, level, strict=True)) == nx.core_number(reference)
    assert (odd_cycle(graph) is None) == nx.is_bipartite(reference)
    assert len(large_clique(graph, n, 10**7)) == nx.max_weight_clique(reference, None)[1]
    k = graph.degrees.max() + 1
    colours = dsatur(ConflictGraph.of(graph, np.ones((n, k), bool)), np.zeros((n, k)))
    assert colours.min() >= 0
    assert all(colours[a] != colours[b] for a, b in edges)
