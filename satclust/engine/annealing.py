"""Annealing on a problem: its rules and a cost, laid out as the compiled search wants them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from satclust import clock
from satclust.costs.base import MAX_TABLE, Terms
from satclust.engine.loads import LoadKind, Loads
from satclust.engine.patch import Patch
from satclust.engine.regions import Regions
from satclust.graph.annealing.circuit import Circuit
from satclust.graph.annealing.contiguity import Contiguity
from satclust.graph.annealing.energy import Energy
from satclust.graph.annealing.limits import Limits
from satclust.graph.annealing.partition import Partition
from satclust.graph.annealing.proposals import Freedom
from satclust.graph.annealing.search import BEST, Schedule, State, anneal
from satclust.graph.colouring import ConflictGraph
from satclust.graph.sparse import Graph
from satclust.native import Bools, Floats, Ints, ints, pairs
from satclust.rules.tallies import Gate, Tallies

_NEIGHBOURS = 10  # of each group, whose clusters it tries
_COLOURS = 4  # and its cheapest colours, that it tries too
_SWAPPED = 60  # groups in a region, up to which two of them are likely to be able to swap
_CROWDED = 8  # pairs for each group, from which they are kept in a table
_SPREAD_OUT = 8, 12  # the colours from which, and the columns up to which, they are worth finding


class _Kind(NamedTuple):
    """The entries and the limits of one kind, as `Limits` describes them."""

    nodes: Ints
    weights: Floats
    values: Ints
    low: Floats
    high: Floats
    repeats: bool = False
    or_none: bool = False

    @classmethod
    def of(cls, load: LoadKind) -> "_Kind":
        nodes = np.flatnonzero(load.weights)
        weights, low, high = (each / load.unit for each in load)
        return cls(nodes, weights[nodes], np.full(len(nodes), -1), low, high)


class Annealing:
    """Anneals the groups of a patch under the rules that have tallies. It ignores the others."""

    def __init__(
        self, loads: Loads, patch: Patch, held: Bools, terms: Terms, regions: Regions | None
    ) -> None:
        self.loads, self.problem, self.patch, self.terms = loads, loads.problem, patch, terms
        self.held, self.regions = held, regions
        self._contiguity = regions.contiguity if regions else Contiguity.none()
        found = (rule.tallies(self.problem.k) for rule in self.problem.rules.checked)
        self.tallies = Tallies.of_all(each for each in found if each is not None)
        self._limits, self._circuit = self._lay_limits(), self._lay_circuit()
        clock.check()
        self._energy = self._lay_energy()
        clock.check()
        self.freedom = self._lay_freedom(held)

    @property
    def step_work(self) -> float:
        """About the nanoseconds that one step takes."""
        lists = self._limits.kinds, self._circuit.gates, self._energy.others
        scans = len(self.patch.graph.neighbours) / max(len(self.patch.nodes), 1) / 4
        entries = sum(map(len, lists)) / self.problem.groups.n + len(self._limits.or_none)
        energy = self._energy
        scans += len(energy.own) + len(energy.dense) / 5 + 6 * len(energy.demand) / self.problem.k
        work = 120 + 15 * entries + 6 * energy.x.shape[1] + scans
        if self.regions:  # a step inside a region ends at once
            return 15 + work * min(1, 2 * (self.problem.most / self.problem.groups.n) ** 0.5)
        return work

    def run(self, colours: Ints, schedule: Schedule, seed: int, only: Ints | None = None) -> float:
        """Change `colours` to the best valid ones that it meets, and return their cost.

        If there are none, that is infinite and they are the last. It may visit `only` some groups.
        """
        groups, k = self.problem.groups, self.problem.k
        freedom = self.freedom if only is None else self.freedom._replace(movable=only)
        if not len(freedom.movable):
            return np.inf
        state = State(
            Partition.unplaced(groups.sizes, k),
            _fresh(self._limits, "held", "strain", "fine", "faults", "keys", "counts"),
            _fresh(self._circuit, "slack", "price", "totals"),
            _fresh(self._energy, "table", "own", "sums", "masses", "served", "medoid_cost"),
            freedom,
            self._contiguity,
            colours.copy(),
            np.zeros(groups.n + 1, np.int32),
            np.zeros(groups.n, np.bool_),
            np.array([0.0, np.inf, 0.0]),
            np.full(1, seed),
        )
        anneal(state, colours.astype(np.int64), schedule, self.step_work)
        found = state.best if state.figures[BEST] < np.inf else state.partition.colours
        colours[:] = np.where(found == k, -1, found)
        return float(state.figures[BEST])

    def _kinds(self) -> Iterator[_Kind]:
        groups, k, needed = self.problem.groups, self.problem.k, self.loads.needed

        def by_colour(low: float, high: float, cluster: int | None) -> tuple[Floats, Floats]:
            bound = np.full(k, True) if cluster is None else np.arange(k) == cluster
            return np.where(bound, low, -np.inf), np.where(bound, high, np.inf)

        if needed.any():
            yield _Kind.of(LoadKind(np.ones(groups.n), 1.0 * needed, np.full(k, np.inf)))
        yield from map(_Kind.of, self.loads.kinds)
        for weights, low, high, cluster in self.tallies.or_none:
            load = LoadKind(groups.total(weights), *by_colour(low, high, cluster))
            yield _Kind.of(load)._replace(or_none=True)
        for at, (values, low, high, cluster, repeats) in enumerate(self.tallies.values):
            rows = np.flatnonzero((values >= 0) & (groups.of >= 0))
            keys = groups.of[rows].astype(np.int64) * len(values) + values[rows]
            keys, counts = np.unique(keys, return_counts=True)
            entries = keys // len(values), counts, keys % len(values) + at * len(values)
            yield _Kind(*entries, *by_colour(low, high, cluster), repeats)

    def _lay_limits(self) -> Limits:
        k, kinds = self.problem.k, list(self._kinds())
        needed = self.loads.needed | (self.loads.counts[0] == k)
        for count in self.tallies.values:
            needed |= (np.arange(k) == count.cluster) & (count.low > 0)
        fields: Any = zip(*kinds, strict=True) if kinds else [()] * len(_Kind._fields)
        *entries, lows, highs, repeats, or_none = fields
        nodes, weights, values = (np.concatenate([[], *each]) for each in entries)
        owners = np.repeat(np.arange(len(kinds)), [len(kind.nodes) for kind in kinds])
        start, order = Graph.by_key(nodes, self.problem.groups.n)
        low, high = (np.reshape(each, (-1, k)).T.astype(float, "C") for each in (lows, highs))
        slots = 4 << int(np.count_nonzero(values >= 0)).bit_length()
        return Limits(
            *(start, ints(owners[order]), weights[order], values[order].astype(np.int64)),
            *(np.array(repeats, np.bool_), np.array(or_none, np.bool_), needed),
            *(low, high, np.zeros_like(low), np.ones_like(low), np.zeros(k + 1), ints([0])),
            np.zeros((2, len(kinds))),
            *(np.zeros(slots, np.int64), np.zeros(slots, np.int32)),
        )

    def _lay_circuit(self) -> Circuit:
        hard, soft = self.tallies.gates, self.terms.gates
        gates: list[tuple[Gate, int, float]] = [(gate, -1, 0.0) for gate in hard]
        gates += [(gate, -1, 0.0) for gate, _ in soft]
        for at, (gate, _, _) in enumerate(gates):  # grows by the inputs of each
            gates += [(each, at, share) for each, share in gate.inputs]
        owners = np.repeat(np.arange(len(gates)), [len(gate.facts) for gate, *_ in gates])
        facts = np.concatenate([pairs(), *(gate.facts for gate, *_ in gates)])
        weights = np.concatenate([[], *(gate.weights for gate, *_ in gates)])
        of, linked = self.problem.groups.of, facts[:, 1] >= 0
        nodes, others = of[facts[:, 0]], np.where(linked, of[facts[:, 1] * linked], facts[:, 1])
        possible = (nodes >= 0) & np.where(linked, others >= 0, others >= -self.problem.k)
        forth, back = (
            np.flatnonzero(possible),
            np.flatnonzero(possible & linked & (nodes != others)),
        )
        start, order = Graph.by_key(np.append(nodes[forth], others[back]), self.problem.groups.n)
        listed, price = np.append(forth, back)[order], np.ones(len(gates))
        price[len(hard) : len(hard) + len(soft)] = [weight for _, weight in soft]
        return Circuit(
            *(start, ints(owners[listed]), ints(np.append(others[forth], nodes[back])[order])),
            weights[listed],
            np.array([-gate.bound for gate, *_ in gates], float),
            ints([parent for _, parent, _ in gates]),
            np.array([share for *_, share in gates], float),
            *(np.arange(len(gates)) < len(hard), price, np.zeros(2)),
        )

    def _lay_energy(self) -> Energy:
        terms, groups, k, n = self.terms, self.problem.groups, self.problem.k, self.problem.groups.n
        ends, joined = terms.pairs or (pairs(), np.zeros(0))
        parted, ends, dense = (
            0 * joined if terms.parted is None else terms.parted,
            groups.of[ends],
            terms.dense,
        )
        apart = (ends[:, 0] != ends[:, 1]) & (ends >= 0).all(axis=1)
        ends, joined, parted = ends[apart], joined[apart], parted[apart]
        crowded = len(ends) > _CROWDED * n and n * max(n, k) <= MAX_TABLE / 2
        if crowded and not (self.problem.spare and parted.any()):  # a table is quicker to consult
            listed = np.bincount(ends @ np.array([n, 1]), joined - parted, n * n).reshape(n, n)
            dense = listed + listed.T + (0 if dense is None else dense)
            ends, joined, parted = ends[:0], joined[:0], parted[:0]
        start, order = Graph.by_key(ends.ravel(), n)
        table = np.zeros((0, 0) if terms.table is None and dense is None else (k + 1, n))
        table[: 0 if terms.table is None else k] = 0 if terms.table is None else terms.table.T
        x, mass = terms.points or (np.zeros((0, 0)), np.zeros(0))
        scale = float(mass.mean()) if mass.any() else 1.0
        x = np.array(x - x.mean(axis=0) if x.size else x, float, order="C")
        distances, demand = terms.medoids or (np.zeros((0, 0)), np.zeros(0))
        dense = np.zeros((0, 0), np.float32) if dense is None else np.asarray(dense, np.float32)
        return Energy(
            table=table,
            dense=dense,
            own=np.zeros(len(dense) * self._swaps),
            start=start,
            others=ints(ends[:, ::-1].ravel()[order]),
            joined=joined[order // 2],
            parted=parted[order // 2],
            any_pair=float(terms.any_pair),
            x=x,
            mass=mass / scale,
            sums=np.zeros((k, x.shape[1])),
            masses=np.zeros(k),
            squares=terms.squares * scale,
            distances=np.asarray(distances, np.float32),
            demand=1.0 * demand,
            served=np.zeros(len(demand)),
            medoid_cost=np.zeros(k),
        )

    @property
    def _swaps(self) -> bool:
        if self.regions and self.problem.groups.n > _SWAPPED * self.problem.most:
            return False
        return bool(len(self._limits.or_none) or self.tallies.gates or self.problem.spare)

    def _lay_freedom(self, held: Bools) -> Freedom:
        problem, patch, n = self.problem, self.patch, self.problem.groups.n
        slot = np.full(n, -1, np.int32)
        slot[patch.nodes] = np.where(held[patch.nodes], -1, np.arange(len(patch.nodes)))
        allowed = patch.allowed if patch.allowed.strides[0] else patch.allowed[:0]
        circuit, energy, limits = self._circuit, self._energy, self._limits
        hints = [
            _listed(circuit.start, circuit.others)[circuit.weights > 0],
            _listed(energy.start, energy.others)[energy.joined < energy.parted],
        ]
        (many, flat), guided = _SPREAD_OUT, 0.7
        spatial = energy.squares > 0 and problem.k >= many and energy.x.shape[1] <= flat
        if self.regions:
            fixed = self.loads.counts[0] == self.loads.counts[-1] and not problem.spare
            hints, guided = [self.regions.between], 0.999 if fixed else 0.9
        elif len(energy.demand) or (spatial and not self.terms.ties):
            hints.append(_nearest(energy))
            guided = 0.7 if len(limits.or_none) > 2 else 0.95
        elif energy.table.size and not len(energy.dense) and not self.terms.ties:
            hints.append(_cheapest(energy.table[:-1]))
        listed = np.concatenate(hints)
        start, order = Graph.by_key(listed[:, 0], n)
        codes = np.cos(limits.kinds + 0.618 * limits.values) * limits.weights
        likeness = np.bincount(_listed(limits.start, limits.kinds)[:, 0], codes, n).astype(float)
        if by_table := bool(len(energy.dense) and not self.regions):
            guided = 0.5 if self._swaps else 0.95
        counts = self.loads.counts
        return Freedom(
            nodes=patch.nodes.astype(np.int64),
            slot=slot,
            conflicts=ConflictGraph.of(patch.graph, allowed, patch.own),
            movable=patch.nodes[~held[patch.nodes]].astype(np.int64),
            optional=problem.optional,
            start=start,
            hints=listed[order, 1].astype(np.int64),
            guided=guided,
            least=int(counts[0]),
            most=int(counts[-1]),
            spare=problem.spare,
            swaps=self._swaps,
            by_table=by_table,
            likeness=likeness,
            scratch=np.zeros(problem.k + 1),
        )


def _fresh(arrays: Any, *changing: str) -> Any:
    return arrays._replace(**{name: getattr(arrays, name).copy() for name in changing})


def _listed(start: Ints, items: Ints) -> Ints:
    """Lists by node, as pairs."""
    return np.column_stack([np.repeat(np.arange(len(start) - 1), np.diff(start)), items])


def _nearest(energy: Energy) -> Ints:
    from scipy.spatial import KDTree

    n = len(energy.demand) or len(energy.x)
    count = min(_NEIGHBOURS + 1, n)
    if len(energy.demand):
        near = np.argpartition(energy.distances, count - 1)[:, :count]
    else:
        near = KDTree(energy.x).query(energy.x, range(1, count + 1))[1]
    listed = _listed(np.arange(n + 1) * count, near.ravel())
    return listed[listed[:, 0] != listed[:, 1]]


def _cheapest(table: Floats) -> Ints:
    count = min(_COLOURS, len(table))
    colours = np.argpartition(table.T, count - 1)[:, :count]
    return _listed(np.arange(len(colours) + 1) * count, -1 - colours.ravel())
