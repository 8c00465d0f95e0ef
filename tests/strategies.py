"""Small random models, on a coarse grid so that ties and duplicate points are common."""

from typing import NamedTuple

import networkx as nx
from hypothesis import strategies as st

import satclust as sc
from examples.new_constraint import Implies, NoLoners
from tests import oracle

DIMS = st.sampled_from([None, None, 0, (1,)])
LIMITS = st.sampled_from([0, 1, 1.5, 2, 3, 4, 5, 2**0.5])
PAIRWISE = ("must", "cannot", "links", "diameter", "separation")
TWO_SAT = (*PAIRWISE, "in", "not in", "one diameter")
COUNTING = ("size", "signed size", "quota", "distinct", "one per")
HARD = (*TWO_SAT, *COUNTING, "radius", "implies", "loners", "moves", "connected")
HUGE = 1e12


class Case(NamedTuple):
    x: list
    n_clusters: object
    constraints: list
    outliers: int = 0

    def model(self):
        return sc.Model(self.x, self.n_clusters, self.constraints, outliers=self.outliers)


def each(values, size):
    """A list of so many of some values, or of what a strategy draws."""
    values = st.sampled_from(values) if isinstance(values, list) else values
    return st.lists(values, min_size=size, max_size=size)


def labellings(n, k):
    return st.lists(st.integers(-1, k - 1), min_size=n, max_size=n)


def constraint(n, k, kinds):
    point, cluster = st.integers(0, n - 1), st.integers(0, k - 1)
    some = st.lists(point, min_size=2, max_size=3, unique=True)
    pair = st.lists(point, min_size=2, max_size=2, unique=True)
    weight = st.sampled_from([0, 0, 0.1, 0.2, 1, 2, 3.14159265358979])
    heavy = st.sampled_from([0, 1, 2, 0.5, HUGE])
    size = st.sampled_from([0.3, 1, 2, 2, 3, 4, HUGE + 1])
    values = st.lists(st.sampled_from(["a", "a", "b", "c", None]), min_size=n, max_size=n)
    counts = st.sampled_from(
        [(1, None), (2, None), (None, 1), (None, 2), (2, 2), (2, 3), (None, 0)]
    )
    named = st.none() | st.none() | cluster
    marked = st.lists(point, max_size=4, unique=True) | st.lists(
        st.booleans(), min_size=n, max_size=n
    )
    signed = st.one_of(
        each([-2, -1, -0.3, 0, 0.1, 0.2, 1, 2], n),
        each([-2, -0.3, 0, 0.1, 1, HUGE], n),
        each([-HUGE, -1, 0, 1, 2, HUGE], n),
    )
    band = st.sampled_from(
        [(-1, 1), (0, None), (None, 0), (0, 0), (None, -0.3), (-2, -1), (0.3, 2)]
    )
    options = {
        "signed size": st.builds(
            lambda r, w, c: sc.ClusterSize(*r, weights=w, cluster=c), band, signed, named
        ),
        "quota": st.builds(
            lambda who, r, none, c: sc.Quota(who, *r, or_none=none, cluster=c),
            marked,
            counts,
            st.booleans(),
            named,
        ),
        "distinct": st.builds(lambda v, r, c: sc.Distinct(v, *r, cluster=c), values, counts, named),
        "connected": st.builds(sc.Connected, st.lists(pair, min_size=n - 1, max_size=2 * n)),
        "one per": st.builds(sc.OnePer, values),
        "moves": st.builds(sc.MaxMoves, labellings(n, k), st.integers(0, 3)),
        "must": some.map(lambda points: sc.MustLink(*points)),
        "cannot": some.map(lambda points: sc.CannotLink(*points)),
        "links": st.builds(sc.Links, st.lists(pair, max_size=2), st.lists(pair, max_size=4)),
        "diameter": st.builds(sc.MaxDiameter, LIMITS, dims=DIMS),
        "radius": st.builds(sc.MaxRadius, LIMITS.map(lambda d: d / 2 + 0.5), dims=DIMS),
        "separation": st.builds(sc.MinSeparation, LIMITS.map(lambda d: d / 2), dims=DIMS),
        "in": st.builds(sc.InCluster, point, cluster),
        "not in": st.builds(sc.NotInCluster, point, cluster),
        "one diameter": st.builds(sc.TwoDiameter, LIMITS, LIMITS, dims=DIMS)
        if k == 2
        else st.builds(sc.MaxDiameter, LIMITS, cluster=cluster),
        "size": st.tuples(st.none() | size, st.none() | size)
        .filter(any)
        .flatmap(
            lambda limits: st.builds(
                sc.ClusterSize,
                *map(st.just, limits),
                weights=st.none() | each(weight, n) | each(heavy, n),
                cluster=st.none() | cluster,
            )
        ),
        "implies": st.builds(Implies, point, point, point, point),
        "loners": st.builds(NoLoners, st.sampled_from([1.5, 2.5, 3.5])),
    }
    return st.one_of(*(options[kind] for kind in kinds))


def nested(leaves):
    def combine(inner):
        several = st.lists(inner, min_size=1, max_size=3)
        counted = st.builds(
            lambda kind, m, cs: kind(m, *cs),
            st.sampled_from([sc.AtLeast, sc.AtMost]),
            st.integers(0, 2),
            several,
        )
        return inner.map(sc.Not) | several.map(sc.AnyOf) | several.map(sc.AllOf) | counted

    return combine(st.recursive(leaves, combine, max_leaves=2))


def soft(inner):
    weight = st.sampled_from([1, 1, 2, 0.1, 0.2, 0.3, HUGE])

    def weights(c):
        count = len(c.must) + len(c.cannot) if isinstance(c, sc.Links) else 0
        return weight | st.lists(weight, min_size=count, max_size=count) if count else weight

    return inner.flatmap(lambda c: st.builds(sc.Soft, st.just(c), weights(c)))


def points(low, high):
    return st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=low, max_size=high)


@st.composite
def cases(
    draw,
    kinds=HARD,
    counts=(2, 3, 3, 4, (1, 2), (2, 3), (1, 4), None),
    softened=False,
    logic=False,
    outliers=False,
):
    n_clusters = draw(st.sampled_from(counts))
    most = oracle.count_range(n_clusters, 5)[1]
    x = draw(points(4, {1: 7, 2: 7, 3: 6}.get(most + outliers, 5)))
    one = constraint(len(x), min(most, len(x)), kinds)
    one = nested(one) if logic else one
    constraints = draw(st.lists(one, min_size=int(logic), max_size=2 if softened or logic else 4))
    constraints += draw(st.lists(soft(one), min_size=1, max_size=4)) if softened else []
    return Case(x, n_clusters, constraints, draw(st.integers(1, 2)) if outliers else 0)


def simple_objectives(n, k):
    """The objectives that add up, with costs of every sign and of very different sizes."""
    pairs = st.lists(
        st.lists(st.integers(0, n - 1), min_size=2, max_size=2, unique=True), max_size=12
    )
    amounts = st.sampled_from([[0, 0.5, 1, 3], [0, 0.3, 1, 3, HUGE], [0, 1, 2, 3, 100 * HUGE]])
    costs = st.sampled_from(
        [[-3, -1, -0.4, 0, 0.7, 1, 2], [-1, 0, 0.3, 0.7, 2, HUGE], [-HUGE, -1, 0, 1, 2, 100 * HUGE]]
    )
    weights = st.none() | amounts.flatmap(lambda values: each(values, n))

    def numbered(ends, choices):
        return st.tuples(st.just(ends), choices.flatmap(lambda values: each(values, len(ends))))

    return st.one_of(
        st.builds(
            lambda scored, unlisted: sc.MinimizeDisagreement(*scored, unlisted=unlisted),
            pairs.flatmap(lambda ends: numbered(ends, costs)),
            st.sampled_from([0, 0, -1, -0.3, -1e9]),
        ),
        st.builds(weighted_cut, pairs.flatmap(lambda ends: numbered(ends, amounts))),
        st.builds(sc.MinimizeMedoidDistance, weights=weights, dims=DIMS),
        st.builds(sc.MaximizeDiversity, dims=DIMS),
        st.builds(sc.MinimizeMoves, labellings(n, k), weights=weights),
        st.builds(sc.MinimizeCost, costs.flatmap(lambda values: each(each(values, k), n))),
    )


def weighted_cut(numbered):
    return sc.MinimizeCut(
        nx.Graph([(a, b, {"weight": w}) for (a, b), w in zip(*numbered, strict=True)])
    )


def single_objectives(n, k):
    """Every built-in objective that suits any number of clusters up to k."""
    others = [
        sc.MinimizeInertia(2),
        sc.MinimizeDiameter(),
        sc.MinimizeRadius(),
        sc.MinimizeClusters(),
        sc.MaximizeClusters(),
        sc.MinimizePenalty(),
        sc.MinimizePenalty(),
        *([sc.MaximizeSeparation(), sc.MinimizeRatio()] if k > 1 else []),
    ]
    classes = each(["a", "b", None], n - 1).map(lambda rest: ["a", *rest])
    weights = each([0, 0.5, 1, HUGE], n - 1).map(lambda rest: [1, *rest])
    return st.one_of(
        simple_objectives(n, k),
        st.sampled_from(others),
        st.builds(sc.MaximizePurity, classes) | st.builds(sc.MinimizeInertia, weights=weights),
    )


def combined_objectives(n, k):
    single, factors = single_objectives(n, k), st.sampled_from([0.3, 1, 2, 1e9])
    sums = st.builds(lambda a, w, b: a + w * b, single, factors, single)
    return sums | st.builds(sc.Lexicographic, single, single | sums)
