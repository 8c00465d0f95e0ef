"""Small random models, on a coarse grid so that ties and duplicate points are common."""

from typing import NamedTuple

from hypothesis import strategies as st

import satclust as sc
from examples.new_constraint import Implies, NoLoners
from tests import oracle

DIMS = st.sampled_from([None, None, 0, (1,)])
LIMITS = st.sampled_from([0, 1, 1.5, 2, 3, 4, 5, 2**0.5])
PAIRWISE = ("must", "cannot", "links", "diameter", "separation")
TWO_SAT = (*PAIRWISE, "in", "not in", "one diameter")
COUNTING = ("size", "signed size", "quota", "distinct", "one per")
HARD = (*TWO_SAT, *COUNTING, "radius", "implies", "loners", "moves")


class Case(NamedTuple):
    x: list
    n_clusters: object
    constraints: list
    outliers: int = 0

    def model(self):
        return sc.Model(self.x, self.n_clusters, self.constraints, outliers=self.outliers)


def labellings(n, k):
    return st.lists(st.integers(-1, k - 1), min_size=n, max_size=n)


def constraint(n, k, kinds):
    point, cluster = st.integers(0, n - 1), st.integers(0, k - 1)
    some = st.lists(point, min_size=2, max_size=3, unique=True)
    pair = st.lists(point, min_size=2, max_size=2, unique=True)
    weight = st.sampled_from([0, 0.1, 0.2, 1, 2, 3.14159265358979])
    size = st.sampled_from([0.3, 1, 2, 2, 3, 4])
    values = st.lists(st.sampled_from(["a", "a", "b", "c", None]), min_size=n, max_size=n)
    counts = st.sampled_from(
        [(1, None), (2, None), (None, 1), (None, 2), (2, 2), (2, 3), (None, 0)]
    )
    named = st.none() | st.none() | cluster
    marked = st.lists(point, max_size=4, unique=True) | st.lists(
        st.booleans(), min_size=n, max_size=n
    )
    signed = st.lists(st.sampled_from([-2, -1, -0.3, 0, 0.1, 0.2, 1, 2]), min_size=n, max_size=n)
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
                weights=st.none() | st.lists(weight, min_size=n, max_size=n),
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
    weight = st.sampled_from([1, 1, 2, 0.1, 0.2, 0.3])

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
