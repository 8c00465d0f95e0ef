"""Hall's theorem for capacities: some points may go only to clusters that cannot hold them all.

A maximum flow finds such points, which is quicker than a solver's proof, and easier to explain.
"""

import numpy as np

from satclust.data.inputs import listing
from satclust.engine.loads import LoadKind, Loads
from satclust.native import Bools, Floats, Ints
from satclust.rules.base import Refuted

_MOST_CHOICES = 300_000  # pairs of a group and a cluster, for a flow that takes under 0.1 s
_PRECISION = 2**29  # the total of the weights, which SciPy takes as whole numbers


def refute_choices(loads: Loads) -> None:
    """Raise `Refuted` if pins and bans crowd some groups into too little room."""
    problem = loads.problem
    kinds = [x for x in loads.kinds if x.weights.min() >= 0 and x.high.min() < np.inf]
    if not kinds or not (len(problem.forms.pins) or len(problem.forms.bans)):
        return
    groups = problem.linked[~problem.optional[problem.linked]]
    allowed = problem.allowed(groups)
    for kind in kinds:
        limited = ~allowed.all(axis=1) & (kind.weights[groups] > 0)
        if not limited.any() or np.count_nonzero(allowed[limited]) > _MOST_CHOICES:
            continue
        weights, choices = kind.weights[groups[limited]], allowed[limited]
        crowded = _crowded(choices, weights, kind.high.clip(min=0))
        clusters = np.flatnonzero(choices[crowded].any(axis=0))
        if weights[crowded].sum() > kind.high[clusters].clip(min=0).sum() * (1 + 1e-12):
            raise _shortage(loads, kind, groups[limited][crowded], clusters)


def _crowded(allowed: Bools, weights: Floats, room: Floats) -> Ints:
    """The groups that compete with one that a maximum flow cannot place; or none."""
    from scipy.sparse import csgraph, csr_array

    (n, k), scale = allowed.shape, 2.0 ** np.floor(np.log2(_PRECISION / weights.sum()))
    source, sink, (groups, clusters) = n + k, n + k + 1, np.nonzero(allowed)
    supply = np.floor(weights * scale)
    demand = np.ceil(np.minimum(room, weights.sum()) * scale)
    tails = np.concatenate([np.full(n, source), groups, n + np.arange(k)])
    heads = np.concatenate([np.arange(n), n + clusters, np.full(k, sink)])
    capacities = np.concatenate([supply, np.full(len(groups), 2 * _PRECISION), demand])
    graph = csr_array((capacities.astype(np.int32), (tails, heads)), (sink + 1, sink + 1))
    residual = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
    unplaced = residual[[source]].nonzero()[1]
    if not len(unplaced):
        return unplaced
    reached = csgraph.breadth_first_order(residual[:source, :source], unplaced[0])[0]
    return np.sort(reached[reached < n])


def _shortage(loads: Loads, kind: LoadKind, groups: Ints, clusters: Ints) -> Refuted:
    data, rows = loads.problem.data, loads.problem.groups.rows(groups)
    who = data.listed(rows, 6)
    if not len(clusters):
        return Refuted(reason=f"That leaves no cluster for {who}.", suspects=rows)
    where = listing([data.cluster_name(each) for each in clusters.tolist()], 8)
    where = where if data.cluster_names else f"cluster {where}"
    reason = (
        f"{who} can go only to {where}. That is {loads.amount(kind, kind.weights[groups].sum())}, "
        f"and there is room for {kind.high[clusters].clip(min=0).sum():,.10g}."
    )
    return Refuted(reason=reason, suspects=rows)
