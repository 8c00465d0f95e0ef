"""Limits on what each colour holds: sums of weights, different values, and repeated values."""

from typing import NamedTuple

from satclust.graph.annealing.partition import NOBODY, Partition
from satclust.native import Bools, Floats, Ints, step

_LEAST_FAULT = 0.3  # what any excess counts for, so that a tiny one is mended too


class Limits(NamedTuple):
    """What each colour `held` of each kind, against `low` and `high`.

    Attributes
    ----------
    start, kinds, weights, values
        Each node's entries. One adds its weight to its kind, unless it has a value, from 0. Then
        it stands for that many rows with the value, and its kind counts different values or, with
        `repeats`, the rows beyond the first of each.
    or_none
        By kind, whether 0 is allowed too.
    needed
        The colours that are judged even when they are empty.
    strain, fine
        The price of a unit of excess, by colour and kind, and what each colour pays.
    faults
        In its one cell, the number of colours that pay.
    net
        What the move that was weighed last adds, by kind, to the colour that it leaves and enters.
    keys, counts
        A hash table of how often each colour holds each value.
    """

    start: Ints
    kinds: Ints
    weights: Floats
    values: Ints
    repeats: Bools
    or_none: Bools
    needed: Bools
    low: Floats
    high: Floats
    held: Floats
    strain: Floats
    fine: Floats
    faults: Ints
    net: Floats
    keys: Ints
    counts: Ints


@step
def excess(limits: Limits, c: int, kind: int, size: int, more: float) -> float:
    """How far a colour with `more` is from a limit, or from being empty if that is nearer."""
    held = limits.held[c, kind] + more
    gap = max(limits.low[c, kind] - held, held - limits.high[c, kind], 0.0)
    gap = min(gap, held) if limits.or_none[kind] else gap
    gap = gap if limits.needed[c] else min(gap, size)
    return gap + _LEAST_FAULT if gap > 0 else 0.0


@step
def assess(limits: Limits, c: int, size: int) -> None:
    """Work out a colour's fine afresh."""
    old, fine = limits.fine[c], 0.0
    for kind in range(len(limits.or_none)):
        fine += limits.strain[c, kind] * excess(limits, c, kind, size, 0.0)
    limits.fine[c] = fine
    limits.faults[0] += int(fine > 0) - int(old > 0)


@step
def weigh(limits: Limits, partition: Partition, v: int, u: int, b: int) -> float:
    """The rise in fines if v goes to colour b and u, unless it is -1, takes its place."""
    a, net, k = partition.colours[v], limits.net, len(limits.needed)
    for kind in range(len(limits.or_none)):
        net[0, kind] = net[1, kind] = 0.0
    for turn in range(2 if u >= 0 else 1):
        node, other, sign = (u, v, -1.0) if turn else (v, u, 1.0)
        for at in range(limits.start[node], limits.start[node + 1]):
            kind, value, amount = limits.kinds[at], limits.values[at], sign * limits.weights[at]
            if value < 0:
                net[0, kind] -= amount
                net[1, kind] += amount
                continue
            returned = _rows_with(limits, other, value)
            for side in range(0 if turn and returned else 2):
                comes = (amount - returned) * (1 if side else -1)
                old = limits.counts[_find(limits, value * (k + 1) + (b if side else a))]
                different = int(old + comes > 0) - int(old > 0)
                net[side, kind] += comes - different if limits.repeats[kind] else different
    rise, rows = 0.0, partition.rows[v] - (partition.rows[u] if u >= 0 else 0)
    for side in range(2):
        c, size = (b, partition.sizes[b] + rows) if side else (a, partition.sizes[a] - rows)
        if c < k:
            rise -= limits.fine[c]
            for kind in range(len(limits.or_none)):
                rise += limits.strain[c, kind] * excess(limits, c, kind, size, net[side, kind])
    return rise


@step
def carry(limits: Limits, partition: Partition, v: int, b: int) -> None:
    """Note that v is about to go to colour b."""
    weigh(limits, partition, v, NOBODY, b)
    k = len(limits.needed)
    for side in range(2):
        c, sign = (b, 1) if side else (partition.colours[v], -1)
        if c < k:
            for kind in range(len(limits.or_none)):
                limits.held[c, kind] += limits.net[side, kind]
            assess(limits, c, partition.sizes[c] + sign * partition.rows[v])
            for at in range(limits.start[v], limits.start[v + 1]):
                if limits.values[at] >= 0:
                    _count(limits, limits.values[at] * (k + 1) + c, sign * int(limits.weights[at]))


@step
def _rows_with(limits: Limits, v: int, value: int) -> float:
    for at in range(limits.start[v], limits.start[v + 1] if v >= 0 else 0):
        if limits.values[at] == value:
            return limits.weights[at]
    return 0.0


@step
def _home(key: int, mask: int) -> int:
    return ((key ^ key >> 29) & 0x7FFFFFFF) * 2_654_435_761 >> 20 & mask


@step
def _find(limits: Limits, key: int) -> int:
    """The slot of a key, or the empty one where it would go, by linear probing."""
    mask = len(limits.keys) - 1
    at = _home(key, mask)
    while limits.counts[at] and limits.keys[at] != key:
        at = at + 1 & mask
    return at


@step
def _count(limits: Limits, key: int, more: int) -> None:
    keys, counts, mask, at = limits.keys, limits.counts, len(limits.keys) - 1, _find(limits, key)
    keys[at] = key
    counts[at] += more
    later = at + 1 & mask
    while counts[later] and not counts[at]:  # close the gap, so that no later key is cut off
        if later - _home(keys[later], mask) & mask >= later - at & mask:
            keys[at], counts[at], counts[later] = keys[later], counts[later], 0
            at = later
        later = later + 1 & mask
