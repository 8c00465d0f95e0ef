"""All that the engine knows about sizes: what arithmetic says, and the limits for moves."""

from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from satclust.engine.problem import Contracted
from satclust.errors import counted
from satclust.graph.moves import SizeTracker
from satclust.native import Bools, Floats, Ints, ints, totals
from satclust.rules.base import Refuted
from satclust.rules.forms import Load


class LoadKind(NamedTuple):
    """All the limits on one kind of weight: by group, then by colour."""

    weights: Floats
    low: Floats
    high: Floats

    @property
    def unit(self) -> float:
        """About the size of a weight: a power of two, which scales with no rounding."""
        sizes = np.abs(self.weights[self.weights != 0])
        return 2.0 ** np.round(np.log2(sizes.mean() if len(sizes) else 1))


class Loads:
    """The size limits of a problem. Making one raises `Refuted` if they cannot add up.

    Attributes
    ----------
    counts
        The numbers of clusters that the sizes allow, in rising order.
    crowding
        A sentence on why there cannot be more, if it is sizes that say so.
    """

    def __init__(self, problem: Contracted) -> None:
        self.problem, self.crowding = problem, ""
        self.needed = np.zeros(problem.k, np.bool_)  # colours that may not be empty
        self.needed[problem.forms.pins[:, 1][problem.forms.pins[:, 1] < problem.k]] = True
        self.kinds = self._merge()
        n_groups, least = problem.groups.n, problem.least
        if n_groups < least:
            raise Refuted(
                reason=f"That leaves {counted(n_groups, 'separate group')} of points, "
                f"too few for {least} clusters."
            )
        self.counts = np.arange(max(least, self.needed.sum()), min(problem.most, n_groups) + 1)
        if (needed := int(self.needed.sum())) > problem.most:
            reason = f"That opens {needed:,} clusters, and only {problem.most:,} may be open."
            raise Refuted(reason=reason)
        for kind in self.kinds:
            self._add_up(kind)
            self._share_out(kind)
            self._fill_named(kind)
        if not len(self.counts):
            raise Refuted()

    def _merge(self) -> list[LoadKind]:
        k, kinds = self.problem.k, {}
        for weights, low, high, cluster, if_used, _ in self.problem.forms.loads:
            key = weights.tobytes()
            if key not in kinds:
                least = np.full(k, -np.inf if (weights < 0).any() else 0.0)
                kinds[key] = LoadKind(self.problem.groups.total(weights), least, np.full(k, np.inf))
            where = slice(None) if cluster is None else slice(cluster, cluster + 1)
            kinds[key].low[where] = np.maximum(kinds[key].low[where], low)
            kinds[key].high[where] = np.minimum(kinds[key].high[where], high)
            if cluster is not None and not (if_used or low <= 0 <= high):
                if cluster >= k:
                    raise Refuted()
                self.needed[cluster] = True
        for weights, lows, highs in kinds.values():
            if 0 < np.abs(weights).sum() < 2**53 and (weights == weights.round()).all():
                unit = np.gcd.reduce(weights.astype(np.int64))  # every load is a multiple of it
                lows[:], highs[:] = np.ceil(lows / unit) * unit, np.floor(highs / unit) * unit
        return list(kinds.values())

    def _add_up(self, kind: LoadKind) -> None:
        """Keep the numbers of clusters that could share out the total weight."""
        problem, weights, usable = self.problem, kind.weights, kind.low <= kind.high
        if (self.needed & ~usable).any() or not usable.any():
            raise Refuted(reason="No size is within those limits.")
        certain = np.where(problem.optional, 0, weights)
        if certain.max() > kind.high[usable].max() and weights.min() >= 0:
            groups, heaviest = problem.groups, int(certain.argmax())
            most = kind.high[usable].max()
            reason = f"{self._who(kind, heaviest)}, and no cluster may have over {most:,.8g}."
            raise Refuted(reason=reason, suspects=groups.rows(ints([heaviest])))
        free = usable & ~self.needed
        total = weights.sum()
        spared = np.sort(weights[problem.optional])
        slack = 1e-12 * np.abs(weights).sum()
        top = total + slack - np.minimum(spared[: problem.spare], 0).sum()
        bottom = total - slack - np.maximum(spared[::-1][: problem.spare], 0).sum()
        lows = np.cumsum([0, *kind.low[self.needed], *np.sort(kind.low[free])])
        highs = np.cumsum([0, *kind.high[self.needed], *np.sort(kind.high[free])[::-1]])
        counts = self.counts[self.counts < len(lows)]
        self.counts = counts[(lows[counts] <= top) & (bottom <= highs[counts])]
        if len(self.counts) and top < lows[min(self.counts[-1] + 1, counts[-1])]:
            more = self.counts[-1] + 1
            need = f"{more:,} clusters need at least {lows[more]:,.8g}"
            self.crowding = f"{self._in_all(kind)}, but {need}."
        if len(counts) and not len(self.counts):
            few, many = counts[0], counts[-1]
            if bottom > highs[many]:
                limit = f"{counted(many, 'cluster')} can hold at most {highs[many]:,.8g}"
                if problem.spare:
                    limit += f", and only {problem.spare:,} may be left out"
            elif top < lows[few] and few == self.needed.sum() <= 6:
                clusters = np.flatnonzero(self.needed).tolist()
                named = " and ".join(map(problem.data.cluster_words, clusters))
                limit = f"{named} must hold at least {lows[few]:,.8g}"
            elif top < lows[few]:
                limit = f"{counted(few, 'cluster')} must hold at least {lows[few]:,.8g}"
            else:
                limit = "no number of such clusters adds up to that"
            raise Refuted(reason=f"{self._in_all(kind)}, but {limit}.")

    def _share_out(self, kind: LoadKind) -> None:
        """What a group weighs beyond the least size helps no other cluster to reach it."""
        if (low := kind.low.min()) <= 0 or kind.weights.min() < 0 or not len(self.counts):
            return
        most = int(np.minimum(kind.weights / low, 1).sum() * (1 + 1e-12))
        if most < self.counts[0]:
            who, total = self._who(kind, int(kind.weights.argmax())), kind.weights.sum()
            raise Refuted(
                reason=f"{who}, where {low:,.8g} would do. So the {total:,.10g} in all can cover "
                f"only {most:,} of the {self.counts[0]:,} clusters."
            )
        self.counts = self.counts[self.counts <= most]

    def _fill_named(self, kind: LoadKind) -> None:
        """Groups that are too heavy for the clusters that need weight are of no use to them."""
        needy = self.needed & (kind.low > 0)
        if not needy.any() or kind.weights.min() < 0:
            return
        heavy, wanted = kind.weights > kind.high[needy].max(), kind.low[needy].sum()
        if heavy.any() and (left := kind.weights[~heavy].sum()) * (1 + 1e-12) < wanted:
            data, who = self.problem.data, self._who(kind, int(kind.weights.argmax()))
            named = " and ".join(map(data.cluster_words, np.flatnonzero(needy)[:12]))
            reason = (
                f"{who}, which is too much for {named}. "
                f"Only {left:,.10g} can go there, where {wanted:,.10g} must."
            )
            raise Refuted(reason=reason, suspects=self.problem.groups.rows(np.flatnonzero(heavy)))

    def _load(self, kind: LoadKind) -> Load:
        """One of the limits that were merged into a kind, with a name if any has one."""
        loads, total = self.problem.forms.loads, self.problem.groups.total
        own = (x for x in loads if np.array_equal(total(x.weights), kind.weights))
        first = next(own)
        return first if first.heading else next((x for x in islice(own, 9) if x.heading), first)

    def amount(self, kind: LoadKind, amount: float) -> str:
        """So much of a kind of weight, in words."""
        load, figure = self._load(kind), f"{amount:,.10g}"
        if (load.weights == 1).all():
            return counted(int(amount), "point")
        if np.isin(load.weights, [0, 1]).all():
            return (
                f"{figure} marked {load.heading!r}" if load.heading else f"{figure} of those points"
            )
        return f"{figure} of {load.heading!r}" if load.heading else f"a weight of {figure}"

    def _who(self, kind: LoadKind, group: int) -> str:
        """What one group weighs, as the start of a sentence."""
        rows = self.problem.groups.rows(ints([group]))
        who = self.problem.data.listed(rows, 6)
        amount = self.amount(kind, kind.weights[group])
        return f"{who} alone has {amount}" if len(rows) == 1 else f"Together, {who} make {amount}"

    def _in_all(self, kind: LoadKind) -> str:
        total, counts = kind.weights.sum(), np.isin(self._load(kind).weights, [0, 1]).all()
        if counts:
            return f"There {'is' if total == 1 else 'are'} {self.amount(kind, total)}"
        return f"In all there is {self.amount(kind, total)}"

    def refute_loners(self) -> None:
        """Raise `Refuted` if too little lies near some point to make up the least size."""
        data, forms = self.problem.data, self.problem.forms
        for load, far in product(forms.loads, forms.far):
            common = load.cluster is None and far.cluster is None and not data.outliers
            common = common and load.low > 0 <= load.weights.min()
            close = far.space.close_pairs(far.cutoff, 2_000_000) if common else None
            if close is None:
                continue
            near = load.weights + np.bincount(
                close.ravel(), load.weights[close[:, ::-1]].ravel(), data.n
            )
            if near.min() < load.low:
                where = f"{far.cutoff:.6g} of {data.called(near.argmin())}"
                reason = f"All that lies within {where} has size {near.min():,.10g}."
                raise Refuted(np.arange(data.n, dtype=np.int32), reason=reason, suspects=ints([]))

    def capacities(self) -> tuple[Floats, Floats]:
        """The weights by group and kind, and the most of each kind that any cluster may hold."""
        capped = [
            kind for kind in self.kinds if kind.weights.min() >= 0 and kind.high.max() < np.inf
        ]
        weights = np.array([kind.weights for kind in capped]).reshape(-1, self.problem.groups.n)
        return weights.T.copy(), np.array([kind.high.max() for kind in capped])

    def forced_moves(self, labels: Ints) -> float:
        """The fewest rows that must leave their clusters for the limits to hold."""
        problem, forced = self.problem, 0.0
        for weights, low, high, cluster, *_ in problem.forms.loads:
            held = totals(labels, weights, problem.k)
            held = held if cluster is None else held[[cluster]]
            under = np.maximum(low - held, 0) * (problem.least == problem.k)
            needs = np.ceil(
                np.array([np.maximum(held - high, 0), under]) / (np.abs(weights).max() or 1)
            )
            forced = max(forced, needs.sum(axis=1).max())
        return forced

    @cached_property
    def counts_rows(self) -> bool:
        """Whether every limit is on the number of rows."""
        return all(np.array_equal(kind.weights, self.problem.groups.sizes) for kind in self.kinds)

    def tightest(self) -> tuple[Floats, Floats]:
        """The kind that needs the most clusters, or else the rows: weights, and upper limits."""
        plain = (kind for kind in self.kinds if kind.weights.min() >= 0)
        kinds = sorted(plain, key=lambda kind: kind.high[0] / (kind.weights.sum() or 1))
        if not kinds:
            return self.problem.groups.sizes, np.full(self.problem.k, np.inf)
        return kinds[0].weights, kinds[0].high

    def tightest_weights(self) -> Floats:
        return self.tightest()[0]

    def to_fill(self, colours: Ints, fixed: Bools) -> Bools:
        """The colours to use: as near in number as can be to those that are in use now."""
        sizes = np.bincount(colours, minlength=self.problem.k)
        certain = self.needed | np.isin(range(len(sizes)), colours[fixed])
        count = self.counts[np.abs(self.counts - np.count_nonzero(certain | (sizes > 0))).argmin()]
        rank = sizes + 2.0 * len(colours) * (certain + 1.0 * self.needed)
        roomy = np.zeros(len(sizes))
        for kind in self.kinds:
            rank[kind.low > kind.high] = -1
            roomy += np.minimum(kind.high, 1e300)
        return np.isin(np.arange(len(sizes)), np.lexsort([-roomy, -rank])[:count])

    def tracker(self, colours: Ints, nodes: Ints, filled: Bools) -> SizeTracker:
        """Limits for moving `nodes`, that also keep exactly the `filled` colours non-empty."""
        k = self.problem.k
        columns: list[Any] = [(np.ones(len(nodes)), 1.0, np.inf, np.bincount(colours, minlength=k))]
        for kind in self.kinds:
            (weights, low, high), unit = kind, kind.unit
            load = np.bincount(colours, weights, k)
            columns.append((weights[nodes] / unit, low / unit, high / unit, load / unit))
        weight, lows, highs, loads = zip(*columns, strict=True)
        low, high = (
            np.column_stack([np.where(filled, x, 0.0) for x in xs]) for xs in (lows, highs)
        )
        return SizeTracker(np.column_stack(weight), low, high, np.column_stack(loads).astype(float))

    def excess(self, colours: Ints, filled: Bools) -> float:
        """How far a colouring is from its limits; 0 if it is within them."""
        _, low, high, load = self.tracker(colours, colours[:0], filled)
        return float(np.maximum(np.maximum(low - load, load - high), 0).sum())


def split_until(colours: Ints, least: int, order: Ints) -> None:
    """Give groups, in `order`, clusters of their own until `least` colours are in use."""
    sizes = np.bincount(colours, minlength=least)
    empty = np.flatnonzero(sizes == 0)[: max(least - np.count_nonzero(sizes), 0)]
    spare = np.ones(len(order), np.bool_)
    spare[len(order) - 1 - np.unique(colours[order[::-1]], return_index=True)[1]] = False
    colours[order[spare][: len(empty)]] = empty
