"""The constraint graph, and what a model entails."""

import itertools
import json

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import satclust as sc
from tests import oracle
from tests.strategies import cases


def test_figure_5_of_the_paper():
    links = sc.Links(
        must=[tuple(pair) for pair in ["ab", "ac", "de", "fg", "hi", "jk"]],
        cannot=[tuple(pair) for pair in ["al", "lj", "di", "dl"]],
    )
    model = sc.Model(12, 2, [links], ids="abcdefghijkl")
    graph = model.graph()
    assert ["".join(points) for points in graph.components] == ["abc", "de", "fg", "hi", "jk", "l"]
    assert (graph.max_degree, graph.inductiveness) == (3, 1)
    assert model.violations(graph.colouring()) == []
    assert graph.entailed("e", "h") == sc.CannotLink("e", "h")
    # Two clusters settle every pair of the ten connected points. With three, only the paper's.
    roomy = model.replace(n_clusters=(2, 3)).graph()
    assert [len(list(each.entailed_links())) for each in (graph, roomy)] == [45 + 1, 7 + 11]
    assert graph.easy_because() == "inductiveness below k"
    triangle = sc.CannotLink("a", "d")  # which three clusters can colour, but two cannot
    assert graph.easy_because(triangle) is None
    assert roomy.easy_because(triangle) == "inductiveness below k"
    assert sorted(graph.to_networkx()["l"]) == ["a", "d", "j"]


@given(st.integers(2, 30), st.floats(0, 1), st.integers(0, 100))
def test_the_inductive_order_agrees_with_networkx(n, density, seed):
    reference = nx.gnp_random_graph(n, density, seed)
    model = sc.Model(n, None, [sc.Links(cannot=list(reference.edges))])
    graph = model.graph()
    place = {points[0]: at for at, points in enumerate(graph.ordering)}
    later = [sum(place[u] > place[v] for u in reference[v]) for v in reference]
    assert graph.inductiveness == max(later) == max(nx.core_number(reference).values())
    assert graph.colouring().max() <= graph.inductiveness
    assert model.violations(graph.colouring()) == []


@given(cases())
def test_entailment_is_what_every_valid_labelling_shares(case):
    graph, labellings = case.model().graph(), oracle.least_broken(*case)[1]
    assert graph.consistent == bool(labellings)
    if labellings:
        expected = set()
        for a, b in itertools.combinations(range(len(case.x)), 2):
            seen = {labels[a] == labels[b] for labels in labellings}
            link = None if len(seen) > 1 else (sc.MustLink if True in seen else sc.CannotLink)(a, b)
            assert graph.entailed(a, b) == link
            expected.add(link)
        assert set(graph.entailed_links()) == expected - {None}


def test_two_clusters_join_the_ends_of_two_cannot_links():
    model = sc.Model(4, 2, [sc.CannotLink(0, 1), sc.CannotLink(1, 2)])
    assert model.graph().entailed(0, 2) == sc.MustLink(0, 2)
    assert not model.with_constraints(sc.CannotLink(0, 2)).graph().consistent


@pytest.mark.parametrize("form", ["graphml", "gexf"])
def test_the_graph_can_be_written(form, tmp_path):
    links = [sc.MustLink("Åsa", ("b", 1)), sc.CannotLink("Åsa", 3)]
    graph = sc.Model(3, 2, links, ids=["Åsa", ("b", 1), 3]).graph().to_networkx()
    getattr(nx, f"write_{form}")(graph, tmp_path / "graph")
    read = getattr(nx, f"read_{form}")(tmp_path / "graph")
    assert (list(read["3"]), json.loads(read.nodes["Åsa"]["points"])) == (
        ["Åsa"],
        ["Åsa", ["b", 1]],
    )
