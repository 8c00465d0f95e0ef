"""Meet limits on sizes at low cost, for any weights and any number of colours.

This is the method of multipliers (augmented Lagrangian). Each colour has a multiplier for each kind
of weight, and a quadratic penalty for violating its limits. Each round makes improving moves and
swaps, updates the multipliers, and raises the penalty weight. Ejection chains remove any violation
that remains. A node considers only its few cheapest colours.
"""

from typing import NamedTuple

import numpy as np

from satclust import clock
from satclust.graph.colouring import ConflictGraph, conflicting
from satclust.graph.moves import SizeTracker, excess
from satclust.native import Floats, Ints, draw, inlined, kernel, leaf, stopped

_PARTNERS = 64  # nodes of a colour that are tried in a swap
_ROUNDING = 1e-12  # a change in the excess below this is rounding error
_PENALTY_GROWTH = 1.25  # the factor on the penalty weight in each round


class Options(NamedTuple):
    """A few colours for each node, its present one among them, and their costs."""

    colours: Ints
    costs: Floats


def best_options(
    table: Floats, own: Ints, weights: Floats, multipliers: Floats, count: int
) -> Options:
    """Each node's `own` colour, and those that are cheapest with their multipliers."""
    found = Options(np.empty((len(own), count), np.int32), np.empty((len(own), count)))
    clock.spread(_best_options, table, own, weights, multipliers.T.copy(), found, work=table.size)
    return found


@kernel
def _best_options(
    table: Floats,
    own: Ints,
    weights: Floats,
    multipliers: Floats,
    found: Options,
    part: int,
    parts: int,
    stop: Ints,
) -> None:
    count = found.colours.shape[1]
    keys, full = np.empty(count), np.empty(table.shape[1])
    for v in range(len(own) * part // parts, len(own) * (part + 1) // parts):
        for c in range(len(full)):
            full[c] = table[v, c]
        for kind in range(len(multipliers)):
            for c in range(len(full)):
                full[c] += weights[v, kind] * multipliers[kind, c]
        for at in range(count):
            keys[at], found.colours[v, at] = np.inf if at else -np.inf, own[v]
        for c in range(len(full)):
            if full[c] < keys[count - 1] and c != own[v]:
                at = count - 1
                while keys[at - 1] > full[c]:
                    keys[at], found.colours[v, at] = keys[at - 1], found.colours[v, at - 1]
                    at -= 1
                keys[at], found.colours[v, at] = full[c], c
        for at in range(count):
            found.costs[v, at] = table[v, found.colours[v, at]]


def rebalance(
    conflicts: ConflictGraph,
    options: Options,
    colours: Ints,
    sizes: SizeTracker,
    multipliers: Floats,
    rounds: int,
    seed: int,
) -> None:
    """Recolour for low cost within the limits, or as near to them as some `rounds` can get.

    `multipliers`, by colour and kind of weight, is updated for the next call.
    """
    sample = options.costs[:: 1 + len(colours) // 2_000]
    regrets = np.abs(sample[:, 1:3] - sample[:, :1])
    regrets = regrets[(regrets > 0) & (regrets < np.inf)]
    scale = float(np.median(regrets)) if len(regrets) else 1.0
    work = 8 * rounds * options.costs.size  # about the nanoseconds
    clock.run(
        _rebalance, conflicts, options, colours, sizes, multipliers, scale, rounds, seed, work=work
    )


class _State(NamedTuple):
    colours: Ints
    cost: Floats  # of each node's present colour
    multipliers: Floats
    slope: Floats  # the multiplier and the penalty on one more unit of each weight
    regret: Floats  # the least marginal cost of moving each node, when it was last visited
    members: Ints  # the nodes by colour, as they stood at the start of the sweep
    start: Ints


@inlined
def _shifted_excess(
    sizes: SizeTracker, multipliers: Floats, penalty_weight: float, c: int, kind: int, more: float
) -> float:
    load = sizes.load[c, kind] + more + multipliers[c, kind] / penalty_weight
    return load - min(max(load, sizes.low[c, kind]), sizes.high[c, kind])


@leaf
def _penalty(
    sizes: SizeTracker, multipliers: Floats, penalty_weight: float, a: int, b: int, v: int, u: int
) -> float:
    """The rise in the penalty if v goes from a to b and u, unless it is -1, from b to a."""
    rise = 0.0
    for kind in range(multipliers.shape[1]):
        net = sizes.weight[v, kind] - (sizes.weight[u, kind] if u >= 0 else 0.0)
        for c, more in ((a, -net), (b, net)):
            rise += _shifted_excess(sizes, multipliers, penalty_weight, c, kind, more) ** 2
            rise -= _shifted_excess(sizes, multipliers, penalty_weight, c, kind, 0.0) ** 2
    return rise * penalty_weight / 2


@leaf
def _blocker(conflicts: ConflictGraph, colours: Ints, v: int, target: int) -> int:
    """The one node that keeps v out of a colour; -1 if there is none, and -2 for several."""
    found = -1
    for u in conflicting(conflicts, v, target):
        if colours[u] == target:
            if found >= 0:
                return -2
            found = u
    return found


@inlined
def _cost_of(options: Options, v: int, colour: int) -> float:
    for at in range(options.colours.shape[1]):
        if options.colours[v, at] == colour:
            return options.costs[v, at]
    return np.inf


@leaf
def _place(
    state: _State, sizes: SizeTracker, penalty_weight: float, v: int, target: int, cost: float
) -> None:
    for kind in range(state.multipliers.shape[1]):
        for sign in (-1, 1):
            c = target if sign > 0 else int(state.colours[v])
            sizes.load[c, kind] += sign * sizes.weight[v, kind]
            state.slope[c, kind] = penalty_weight * _shifted_excess(
                sizes, state.multipliers, penalty_weight, c, kind, 0.0
            )
    state.colours[v], state.cost[v], state.regret[v] = target, cost, 0.0


@leaf
def _sweep(
    conflicts: ConflictGraph,
    options: Options,
    state: _State,
    sizes: SizeTracker,
    penalty_weight: float,
    swaps: bool,
    tiny: float,
    random: Ints,
    stop: Ints,
) -> int:
    """Make each improving move or swap, and count them."""
    colours, count, first = state.colours, 0, int(draw(random) * len(state.colours))
    for turn in range(len(colours)):
        v = first + turn - (len(colours) if first + turn >= len(colours) else 0)
        a, best, choice, partner, returned = int(colours[v]), -tiny, -1, -1, 0.0
        state.regret[v] = np.inf
        for at in range(0 if stopped(stop) else options.colours.shape[1]):
            b, change = int(options.colours[v, at]), options.costs[v, at] - state.cost[v]
            marginal = change  # the penalty is convex, so the move can do no better than this
            for kind in range(state.multipliers.shape[1]):
                marginal += sizes.weight[v, kind] * (state.slope[b, kind] - state.slope[a, kind])
            if b != a:
                state.regret[v] = min(state.regret[v], marginal)
            if b == a or marginal >= -tiny:
                continue
            blocker = _blocker(conflicts, colours, v, b)
            rise = change + _penalty(sizes, state.multipliers, penalty_weight, a, b, v, -1)
            if blocker == -1 and rise < best:
                best, choice, partner = rise, at, -1
            size = state.start[b + 1] - state.start[b]
            tries = min(size, _PARTNERS) if blocker == -1 and swaps and choice < 0 else 0
            offset = int(draw(random) * size)
            for step in range(1 if blocker >= 0 else tries):
                u = blocker
                if blocker < 0:
                    at_u = offset + step
                    u = state.members[state.start[b] + (at_u if at_u < size else at_u - size)]
                may_improve = colours[u] == b and state.regret[u] + marginal < best
                back = _cost_of(options, u, a) if may_improve else np.inf
                if back < np.inf:
                    rise = (
                        change
                        + back
                        - state.cost[u]
                        + _penalty(sizes, state.multipliers, penalty_weight, a, b, v, u)
                    )
                    if rise < best:
                        other = _blocker(conflicts, colours, u, a)
                        if other == -1 or other == v:
                            best, choice, partner, returned = rise, at, u, back
        if choice >= 0:
            _place(
                state,
                sizes,
                penalty_weight,
                v,
                int(options.colours[v, choice]),
                options.costs[v, choice],
            )
            if partner >= 0:
                _place(state, sizes, penalty_weight, partner, a, returned)
            count += 1
    return count


@leaf
def _prepare(state: _State, sizes: SizeTracker, penalty_weight: float) -> float:
    """Sort the nodes by colour and set the slopes. Returns the total excess."""
    k, start, total = len(state.multipliers), state.start, 0.0
    for c in range(k + 2):
        start[c] = 0
    for c in state.colours:
        start[c + 2] += 1
    for c in range(k):
        start[c + 2] += start[c + 1]
        total += excess(sizes, c)
        for kind in range(state.multipliers.shape[1]):
            state.slope[c, kind] = penalty_weight * _shifted_excess(
                sizes, state.multipliers, penalty_weight, c, kind, 0.0
            )
    for v in range(len(state.colours)):
        state.members[start[state.colours[v] + 1]] = v
        start[state.colours[v] + 1] += 1
    return total


@leaf
def _violation(sizes: SizeTracker, c: int, comes: int, goes: int) -> float:
    """The rise in a colour's excess if one node comes and another goes; -1 is no node."""
    total = 0.0
    for kind in range(sizes.load.shape[1]):
        load = sizes.load[c, kind] + (sizes.weight[comes, kind] if comes >= 0 else 0.0)
        load -= sizes.weight[goes, kind] if goes >= 0 else 0.0
        total += max(sizes.low[c, kind] - load, load - sizes.high[c, kind], 0.0)
    return total - excess(sizes, c)


@leaf
def _ejection_chain(
    conflicts: ConflictGraph,
    options: Options,
    state: _State,
    sizes: SizeTracker,
    multipliers: Floats,
    distance: Floats,
    comes: Ints,
    pull: bool,
) -> bool:
    """Lower the excess by the cheapest ejection chain, found by Dijkstra's algorithm on colours.

    The path starts where there is too much or, with `pull`, ends where there is too little.
    """
    k = len(distance)
    starting = _ROUNDING if pull else -_ROUNDING
    ending = -_ROUNDING if pull else _ROUNDING
    for a in range(k):
        distance[a], comes[a] = np.inf, -1
        for u in state.members[state.start[a] : state.start[a + 1]]:
            if _violation(sizes, a, -1, u) < starting:
                distance[a] = 0.0
                break
    while True:
        a = 0
        for c in range(k):  # a colour that is done has a negative distance
            a = c if distance[c] >= 0 and not 0 <= distance[a] <= distance[c] else a
        reached, distance[a] = distance[a], -1.0
        if not 0 <= reached < np.inf:
            return False
        if comes[a] >= 0 and _violation(sizes, a, comes[a], -1) < ending:
            break
        for u in state.members[state.start[a] : state.start[a + 1]]:
            if _violation(sizes, a, comes[a], u) >= (_ROUNDING if comes[a] >= 0 else starting):
                continue
            for at in range(options.colours.shape[1]):
                b, price = options.colours[u, at], options.costs[u, at] - state.cost[u]
                for kind in range(multipliers.shape[1]):
                    price += sizes.weight[u, kind] * (multipliers[b, kind] - multipliers[a, kind])
                total = reached + max(price, 0.0)
                if total < distance[b] and _blocker(conflicts, state.colours, u, b) == -1:
                    distance[b], comes[b] = total, u
    while comes[a] >= 0:
        u, source = comes[a], state.colours[comes[a]]
        _place(state, sizes, 1.0, u, a, _cost_of(options, u, a))
        a = source
    return True


@kernel
def _rebalance(
    conflicts: ConflictGraph,
    options: Options,
    colours: Ints,
    sizes: SizeTracker,
    kept: Floats,
    scale: float,
    rounds: int,
    seed: int,
    stop: Ints,
) -> None:
    n, (k, kinds), random = len(colours), kept.shape, np.full(1, seed)
    cost, members, start = np.empty(n), np.empty(n, np.int32), np.empty(k + 2, np.int64)
    for v in range(n):
        cost[v] = options.costs[v, 0]
    state = _State(colours, cost, kept.copy(), kept.copy(), np.zeros(n), members, start)
    distance, comes = np.empty(k), np.empty(k, np.int32)
    penalty_weight, tiny, left = scale * min(0.5 * k / n, 0.1), 1e-9 * scale, 3
    for turn in range(rounds):
        if stopped(stop) or not left:
            return
        for pull in (False, True):
            while (
                penalty_weight > scale
                and _prepare(state, sizes, penalty_weight) > 0
                and not stopped(stop)
            ):
                if not _ejection_chain(
                    conflicts, options, state, sizes, kept, distance, comes, pull
                ):
                    break
        if _prepare(state, sizes, penalty_weight) <= 0 and (
            left < 3 or (turn > 1 and penalty_weight > 0.05 * scale)
        ):
            # The limits are met, so the last rounds lower the cost by feasible moves only.
            penalty_weight, left = 1e18 * scale, left - 1
            for c in range(k):
                for kind in range(kinds):
                    state.multipliers[c, kind] = state.slope[c, kind] = 0.0
        _sweep(
            conflicts,
            options,
            state,
            sizes,
            penalty_weight,
            penalty_weight > 0.05 * scale,
            tiny,
            random,
            stop,
        )
        for c in range(k if left == 3 else 0):
            for kind in range(kinds):
                state.multipliers[c, kind] = state.slope[c, kind]
                # Under a high penalty weight, multipliers reflect integrality and not capacity.
                if penalty_weight < 0.2 * scale:
                    kept[c, kind] = state.slope[c, kind]
        penalty_weight = min(penalty_weight * _PENALTY_GROWTH, 1e9 * scale)
