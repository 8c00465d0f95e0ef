"""The few array forms that compiled loops understand. A rule that lowers to them is fast."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from satclust.data.space import Space
from satclust.native import Floats, Ints, pairs


class FarApart(NamedTuple):
    """Rows more than `cutoff` apart do not share any cluster, or that one. They are not listed."""

    space: Space
    cutoff: float
    cluster: int | None = None


class Load(NamedTuple):
    """The `weights` in every non-empty cluster, or in that one, add up to from `low` to `high`.

    Weights may be negative, and a limit that does not bind is infinite. A named cluster is held to
    its limits even when it is empty, unless they are only `if_used`. `heading` is the user's name
    for the weights.
    """

    weights: Floats
    low: float
    high: float
    cluster: int | None = None
    if_used: bool = False
    heading: str | None = None


class Forms(NamedTuple):
    """Rules as arrays. Limits here are exact: the rule has applied the tolerance.

    Attributes
    ----------
    joins, splits
        Pairs of rows that share a cluster, and that do not.
    pins, bans
        Pairs (row, cluster) that must hold, and that must not.
    left_out
        If it is settled which rows are outliers, one array of them.
    """

    joins: Ints = pairs()
    splits: Ints = pairs()
    pins: Ints = pairs()
    bans: Ints = pairs()
    far: tuple[FarApart, ...] = ()
    loads: tuple[Load, ...] = ()
    left_out: tuple[Ints, ...] = ()

    @property
    def pairwise(self) -> bool:
        """Whether only pairs are joined or split, so that dividing a cluster does no harm."""
        named = any(limit.cluster is not None for limit in self.far)
        return not (named or self.loads or len(self.pins) or len(self.bans))

    @classmethod
    def of_all(cls, several: Iterable[Forms]) -> Forms:
        """The conjunction. An array that only one of them has is not copied."""
        merged: list[Any] = []
        for empty, *parts in zip(cls(), *several, strict=True):
            parts = [part for part in parts if len(part)] or [empty]
            if isinstance(empty, tuple):
                merged.append(tuple(item for part in parts for item in part))
            else:
                merged.append(parts[0] if len(parts) == 1 else np.concatenate(parts))
        return cls(*merged)
