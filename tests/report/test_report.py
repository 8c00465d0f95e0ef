from html.parser import HTMLParser

import pytest

import satclust as sc
from satclust import cluster_stats as clusters

IDS = ["<script>alert(1)</script>", "a & b", "c", "d"]


class Page(HTMLParser):
    """The tags, the pictures and the pieces of text that a browser would see."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.pictures[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, data):
        self.text += filter(None, [data.strip()])

    def before(self, text):
        return self.text[self.text.index(text) - 1]


@pytest.fixture
def model():
    wishes = sc.Soft(sc.Links(must=[IDS[:2], IDS[2:]]), 2)
    return sc.Model([0, 1, 10, 12], 2, [sc.CannotLink(*IDS[:2]), wishes], ids=IDS)


def test_the_page_is_self_contained_and_says_what_became_of_each_link(model):
    page = Page(sc.report.page(model, model.solve(sc.MinimizeDiameter()), title="<i>Mine</i>"))
    assert not page.tags & {"script", "link", "i"}
    assert list(page.pictures) == ["The clusters", "The constraint graph"]
    assert all(source.startswith("data:") for source in page.pictures.values())
    assert {"<i>Mine</i>", "Optimal: diameter 11, and nothing better exists."} <= set(page.text)
    assert page.before(f"{IDS[0]!r} and 'a & b' must be together, or it costs 2") == "given up"
    assert page.before("'c' and 'd' must be together, or it costs 2") == "holds"


def test_the_page_explains_a_conflict(model):
    model = model.with_constraints(sc.MaxDiameter(3))
    result, repairs = model.solve(), model.repairs()
    page = Page(sc.report.page(model, result, repairs=repairs))
    assert {str(result.conflict), *map(str, repairs)} <= set(page.text)
    assert "The conflict" in page.pictures and "holds" not in page.text


def test_a_notebook_shows_results_conflicts_and_fronts_as_text(model):
    result, refusal = model.solve(), model.with_constraints(sc.MustLink(*IDS[:2])).solve()
    for shown, text in [
        (result, repr(result.broken[0])),
        (refusal, str(refusal.conflict)),
        (refusal.conflict, str(refusal.conflict)),
        (model.pareto_front(), "11"),
    ]:
        page = Page(shown._repr_html_())
        assert text in page.text and "script" not in page.tags


def test_clusters_are_measured_unless_that_takes_too_long(monkeypatch):
    model, labels = sc.Model(range(1, 61), 2, metric="canberra"), [0] * 59 + [2]
    first, second = clusters.measure_clusters(model, labels)
    assert (first.diameter, first.widest_pair) == (pytest.approx(58 / 60), (0, 58))
    assert tuple(second.cells().values()) == ("2", "1", "0", "-")
    monkeypatch.setattr(clusters, "MEASURING_SECONDS", 0)
    assert clusters.as_rows(clusters.measure_clusters(model, labels))[1] == ("0", "59")
