"""A few groups as an explicit colouring problem, with the rest held still or ignored.

Limits on distances imply too many edges to list, so a step that needs them lists them for a patch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from satclust.engine.problem import Contracted
from satclust.errors import TooLargeError
from satclust.exact.colouring import Colouring
from satclust.graph.colouring import ConflictGraph
from satclust.graph.sparse import Graph
from satclust.native import Bools, Ints, ints, pairs, shared

PATCH_POINTS = 2_500  # what a patch can hold and still be built in a moment
MAX_POINTS = 12_000


@dataclass
class Patch:
    """Groups `nodes`, in rising order, with edges and allowed colours by position among them."""

    nodes: Ints
    graph: Graph
    allowed: Bools
    own: dict[int, Ints]  # the edges that hold in one colour only

    @cached_property
    def conflicts(self) -> ConflictGraph:
        return ConflictGraph.of(self.graph, self.allowed, self.own)

    def part(self, keep: Ints) -> "Patch":
        """The patch on some positions, in the order given."""
        place = np.full(len(self.nodes), -1, np.int32)
        place[keep] = np.arange(len(keep))
        own = {c: place[edges][(place[edges] >= 0).all(axis=1)] for c, edges in self.own.items()}
        return Patch(self.nodes[keep], self.graph.subgraph(keep), self.allowed[keep], own)

    def state(self, formula: Colouring) -> None:
        """Add the edges and allowed colours to a formula whose first nodes are these."""
        formula.either(-formula.member[: len(self.nodes)][~self.allowed])
        formula.apart(self.graph.edges())
        for colour, edges in self.own.items():
            formula.apart(edges, colour)

    def allows(self, colours: Ints) -> bool:
        """Whether colours by position, with -1 for none, keep every link and every ban."""
        placed = np.flatnonzero(colours >= 0)
        own = ((colours[edges] == c).all(axis=1).any() for c, edges in self.own.items())
        joined = shared(colours, self.graph.edges()).any() or any(own)
        return bool(self.allowed[placed, colours[placed]].all() and not joined)

    def conflicts_for(self, usable: Bools) -> ConflictGraph:
        """The conflicts with fewer colours allowed: a mask by colour, or by node and colour."""
        return self.conflicts._replace(allowed=self.allowed & usable)


def relax(problem: Contracted, nodes: Ints, rows: Ints) -> Patch:
    """The patch that ignores all other groups, and all distances but those among `rows`."""
    allowed, graph = problem.allowed(nodes), problem.graph.subgraph(nodes)
    if not problem.forms.far:
        return Patch(nodes, graph, allowed, {})
    if len(rows) > MAX_POINTS:
        raise TooLargeError(f"the proof needs the distances of over {MAX_POINTS:,} points at once")
    place = ints(np.searchsorted(nodes, problem.groups.of[rows]))
    common = [graph.edges()] if len(graph.neighbours) else []
    own: dict[int, Ints] = {}
    for space, cutoff, cluster in problem.forms.far:
        if cluster is not None and cluster >= problem.k:
            continue
        edges = place.take(space.far_pairs(rows, cutoff))
        if problem.groups.n < problem.data.n:
            too_wide = edges[np.flatnonzero(edges[:, 0] == edges[:, 1]), 0]
            allowed[too_wide, slice(None) if cluster is None else cluster] = False
        if cluster is None:
            common.append(edges)
        else:
            own[cluster] = np.concatenate([own.get(cluster, pairs()), edges])
    edges = common[0] if len(common) == 1 else np.concatenate([pairs(), *common])
    return Patch(nodes, Graph.from_edges(len(nodes), edges), allowed, own)


def lift(problem: Contracted, nodes: Ints, colours: Ints, rows: Ints | None = None) -> Patch:
    """The patch whose colourings fit beside the other coloured groups' `rows` (default: all)."""
    members = problem.groups.rows(nodes)
    patch = relax(problem, nodes, members)
    if len(nodes) == problem.groups.n:
        return patch
    others = colours.copy()
    others[nodes] = -1
    near, far = problem.graph.around(nodes)
    taken = others[far] >= 0
    patch.allowed[near[taken], others[far[taken]]] = False
    if problem.forms.far:
        patch.allowed &= within_reach(problem, nodes, problem.by_colour(rows, others))
    return patch


def everyone(problem: Contracted) -> Patch:
    """The patch of all the groups. With no colour barred, it holds no table of colours."""
    nodes, forms = ints(np.arange(problem.groups.n)), problem.forms
    if forms.far or len(forms.pins) or len(forms.bans):
        return relax(problem, nodes, problem.groups.rows(nodes))
    return Patch(nodes, problem.graph, np.broadcast_to(True, (len(nodes), problem.k)), {})


def within_reach(problem: Contracted, nodes: Ints, placed: Sequence[Ints]) -> Bools:
    """For each group and colour, whether the group is close enough to the rows placed there."""
    rows = problem.groups.rows(nodes)
    place = np.repeat(np.arange(len(nodes)), problem.groups.sizes[nodes])
    reach = np.ones((len(nodes), problem.k), np.bool_)
    for colour, members in enumerate(placed):
        reach[place[too_far(problem, colour, rows, members)], colour] = False
    return reach


def too_far(problem: Contracted, colour: int, rows: Ints, members: Ints) -> Bools:
    """Marks the `rows` that cannot share `colour` with one of `members`."""
    far = np.zeros(len(rows), np.bool_)
    for space, cutoff, cluster in problem.forms.far if len(rows) and len(members) else ():
        if cluster in (None, colour):
            far |= space.beyond(rows, members, cutoff) >= 0
    return far


def clashing(problem: Contracted, parts: Sequence[Ints], against: Sequence[Ints]) -> Ints:
    """The rows of each colour's part that are too far from a row of its counterpart."""
    pairs_of_parts = enumerate(zip(parts, against, strict=True))
    return np.concatenate([a[too_far(problem, colour, a, b)] for colour, (a, b) in pairs_of_parts])


def affordable(problem: Contracted, ranked: Ints) -> Ints:
    """The first of the `ranked` groups, as many as make a patch that is quick to build."""
    if not problem.forms.far:
        return ints(np.sort(ranked))
    ranked = ranked[problem.groups.sizes[ranked] <= PATCH_POINTS]
    return ints(np.sort(ranked[np.cumsum(problem.groups.sizes[ranked]) <= PATCH_POINTS]))
