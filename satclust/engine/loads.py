"""Cluster sizes and the number of clusters: refuted by arithmetic, met by flow or annealing."""

from itertools import product
from typing import NamedTuple

import numpy as np

from satclust.data.extent import count_clusters
from satclust.data.tolerance import narrowed, widened
from satclust.engine.effort import Effort
from satclust.engine.guide import Guide
from satclust.engine.patch import affordable, lift
from satclust.engine.problem import Problem
from satclust.engine.refutation import Refuted
from satclust.graph.annealing import anneal
from satclust.graph.flow import balance
from satclust.graph.moves import Scales
from satclust.native import Bools, Floats, Ints, ints, pairs


class _Kind(NamedTuple):
    """All the limits on one kind of weight: by group, then by colour."""

    weights: Floats
    low: Floats
    high: Floats


class Loads:
    """The size limits of a problem. Making one raises `Refuted` if they cannot add up."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.needed = np.zeros(problem.k, np.bool_)  # colours that may not be empty
        self.needed[problem.rules.pins[:, 1][problem.rules.pins[:, 1] < problem.k]] = True
        self.kinds = self._merge()
        n_groups, least = problem.groups.n, problem.least
        if n_groups < least:
            raise Refuted(
                reason=f"That leaves {_many(n_groups, 'separate group')} of points, "
                f"too few for {least} clusters."
            )
        self.counts = np.arange(max(least, self.needed.sum()), min(problem.most, n_groups) + 1)
        for kind in self.kinds:
            self._add_up(kind)
        if not len(self.counts):
            raise Refuted()

    def _merge(self) -> list[_Kind]:
        k, kinds = self.problem.k, {}
        for weights, low, high, cluster in self.problem.rules.loads:
            key = weights.tobytes()
            if key not in kinds:
                kinds[key] = _Kind(
                    self.problem.groups.total(weights), np.zeros(k), np.full(k, np.inf)
                )
            where = slice(None) if cluster is None else slice(cluster, cluster + 1)
            kinds[key].low[where] = np.maximum(kinds[key].low[where], narrowed(low))
            kinds[key].high[where] = np.minimum(kinds[key].high[where], widened(high))
            if cluster is not None and low > 0:
                if cluster >= k:
                    raise Refuted()
                self.needed[cluster] = True
        for weights, lows, highs in kinds.values():
            if 0 < weights.max() < 2**31 and (weights == weights.round()).all():
                unit = np.gcd.reduce(weights.astype(np.int64))  # every load is a multiple of it
                lows[:], highs[:] = np.ceil(lows / unit) * unit, np.floor(highs / unit) * unit
        return list(kinds.values())

    def _add_up(self, kind: _Kind) -> None:
        """Keep the numbers of clusters that could share out the total weight."""
        total, usable = kind.weights.sum(), kind.low <= kind.high
        if (self.needed & ~usable).any() or not usable.any():
            raise Refuted(reason="No cluster can have a size in that range.")
        if kind.weights.max() > kind.high[usable].max():
            groups, heaviest = self.problem.groups, kind.weights.argmax()
            name = repr(self.problem.data.name(groups.first[heaviest]))
            who = f"{name} alone" if groups.sizes[heaviest] == 1 else f"the group joined to {name}"
            reason = f"Yet {who} has size {kind.weights[heaviest]:.10g}."
            raise Refuted(reason=reason, suspects=groups.rows(ints([heaviest])))
        free = usable & ~self.needed
        lows = np.cumsum([0, *kind.low[self.needed], *np.sort(kind.low[free])])
        highs = np.cumsum([0, *kind.high[self.needed], *np.sort(kind.high[free])[::-1]])
        counts, slack = self.counts[self.counts < len(lows)], 1e-12 * total
        self.counts = counts[(lows[counts] <= total + slack) & (total - slack <= highs[counts])]
        if len(counts) and not len(self.counts):
            few, many = counts[0], counts[-1]
            if total > highs[many]:
                limit = f"{_many(many, 'cluster')} can hold at most {highs[many]:.8g}"
            elif total < lows[few]:
                limit = f"{_many(few, 'cluster')} must hold at least {lows[few]:.8g}"
            else:
                limit = "no number of such clusters adds up to that"
            raise Refuted(reason=f"The total size is {total:.10g}, but {limit}.")

    def refute_loners(self) -> None:
        """Raise `Refuted` if too little lies near some point to make up the least size."""
        data, rules = self.problem.data, self.problem.rules
        for load, width in product(rules.loads, rules.widths):
            common = load.low and load.cluster is None and width.cluster is None
            close = width.space.close_pairs(widened(width.limit), 2_000_000) if common else None
            if close is None:
                continue
            near = load.weights + np.bincount(
                close.ravel(), load.weights[close[:, ::-1]].ravel(), data.n
            )
            if near.min() < narrowed(load.low):
                where = f"{width.limit:.10g} of {data.name(int(near.argmin()))!r}"
                reason = f"Yet all that lies within {where} has size {near.min():.10g}."
                raise Refuted(np.arange(data.n, dtype=np.int32), reason=reason, suspects=ints([]))

    def to_fill(self, colours: Ints, fixed: Bools) -> Bools:
        """The colours to use: as near in number as can be to those that are in use now."""
        sizes = np.bincount(colours, minlength=self.problem.k)
        certain = self.needed | np.isin(range(len(sizes)), colours[fixed])
        count = self.counts[np.abs(self.counts - np.count_nonzero(certain | (sizes > 0))).argmin()]
        rank = sizes + 2.0 * len(colours) * (certain + 1.0 * self.needed)
        roomy = np.zeros(len(sizes))
        for kind in self.kinds:
            rank[kind.low > kind.high] = -1
            roomy += kind.high
        return np.isin(np.arange(len(sizes)), np.lexsort([-roomy, -rank])[:count])

    def scales(self, colours: Ints, nodes: Ints, filled: Bools) -> Scales:
        """Limits for moving `nodes`, that also keep exactly the `filled` colours non-empty."""
        k = self.problem.k
        columns = [(np.ones(len(nodes)), 1.0, np.inf, np.bincount(colours, minlength=k))]
        for weights, low, high in self.kinds:
            unit = 2.0 ** np.round(np.log2(weights.mean() or 1))  # scales with no rounding
            load = np.bincount(colours, weights, k)
            columns.append((weights[nodes] / unit, low / unit, high / unit, load / unit))
        weight, lows, highs, loads = zip(*columns, strict=True)
        low, high = (
            np.column_stack([np.where(filled, x, 0.0) for x in xs]) for xs in (lows, highs)
        )
        return Scales(np.column_stack(weight), low, high, np.column_stack(loads).astype(float))

    def excess(self, colours: Ints, filled: Bools) -> float:
        """How far a colouring is from its limits; 0 if it is within them."""
        _, low, high, load = self.scales(colours, colours[:0], filled)
        return float(np.maximum(np.maximum(low - load, load - high), 0).sum())

    def meet(self, guide: Guide, colours: Ints, effort: Effort, rng: np.random.Generator) -> bool:
        """Move groups, obeying all other rules, until the limits hold. False if that fails."""
        problem = self.problem
        if not self.kinds and count_clusters(colours) in self.counts:
            return True
        if problem.rules.pairwise:
            split_until(colours, problem.least, np.argsort(-guide.remoteness(), kind="stable"))
            return True
        filled, free = self.to_fill(colours, problem.held), np.flatnonzero(~problem.held)
        excess = self.excess(colours, filled)
        while excess and len(free):
            # Any few groups can fill an empty cluster, while sizes may need them all.
            drawn = rng.permutation(free)[: None if self.kinds else 100 + 4 * problem.k]
            patch = lift(problem, affordable(problem, drawn), colours)
            cost, local = guide.cost(patch.nodes), colours[patch.nodes]
            scales = self.scales(colours, patch.nodes, filled)
            balance(patch.board, cost, local, scales)
            colours[patch.nodes] = local
            if self.excess(colours, filled) and len(local):
                steps = min(effort.steps // 10, int(200 * effort.level * cost.size))
                links, seed = (pairs(), np.zeros(0)), int(rng.integers(2**31))
                anneal(patch.board, 0 * cost, local, scales, links, (1.0, 1e-3), steps, seed)
                balance(patch.board, cost, local, scales)
                colours[patch.nodes] = local
            before, excess = excess, self.excess(colours, filled)
            if len(local) == len(free) or excess >= before:
                break
        return not excess


def split_until(colours: Ints, least: int, order: Ints) -> None:
    """Give groups, in `order`, clusters of their own until `least` colours are in use."""
    sizes = np.bincount(colours, minlength=least)
    empty = np.flatnonzero(sizes == 0)[: max(least - np.count_nonzero(sizes), 0)]
    spare = np.ones(len(order), np.bool_)
    spare[len(order) - 1 - np.unique(colours[order[::-1]], return_index=True)[1]] = False
    colours[order[spare][: len(empty)]] = empty


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
