"""Limits on how much a cluster holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from satclust.constraints.base import (
    Constraint,
    Violation,
    as_written,
    require_amount,
    require_cluster,
)
from satclust.constraints.encoder import Encoder
from satclust.data.inputs import as_weights, plain
from satclust.data.points import Data
from satclust.errors import InputError
from satclust.native import Floats, Ints
from satclust.rules.sizes import SizeLimit


@dataclass(frozen=True, repr=False)
class ClusterSize(Constraint):
    """Every non-empty cluster, or that one `cluster`, has a size in range, bounds included.

    The size is the number of points, or the sum of their `weights`, one per row. A named cluster
    is held to `at_least` even when it is empty.
    """

    at_least: float | None = None
    at_most: float | None = None
    _: KW_ONLY
    weights: Sequence[float] | None = None
    cluster: int | None = None

    def __post_init__(self) -> None:
        if self.at_least is None and self.at_most is None:
            raise InputError("ClusterSize needs at_least, at_most or both")
        for name in ("at_least", "at_most", "cluster"):
            object.__setattr__(self, name, plain(getattr(self, name)))
            if getattr(self, name) is not None:
                require_amount(f"{name} of ClusterSize", getattr(self, name))
        index = getattr(self.weights, "index", None)  # of a pandas Series
        object.__setattr__(self, "_index", index if isinstance(index, Iterable) else None)
        if self.weights is not None:
            object.__setattr__(self, "weights", as_weights(self.weights, "ClusterSize"))
        object.__setattr__(self, "symmetric", self.cluster is None)

    def __repr__(self) -> str:
        return as_written(self, positional=0)

    def _limits(self, data: Data) -> tuple[Floats, float, float]:
        weights = np.ones(data.n) if self.weights is None else np.array(self.weights)
        return weights, self.at_least or 0, np.inf if self.at_most is None else self.at_most

    def check(self, data: Data, n_clusters: int) -> None:
        data.require_aligned(vars(self)["_index"], "weights")
        if self.weights is not None and len(self.weights) != data.n:
            raise InputError(f"there are {len(self.weights)} weights for {data.n} points")
        if self.cluster is not None:
            require_cluster(self.cluster, n_clusters)

    def violations(self, data: Data, labels: Ints) -> Iterator[Violation]:
        misfits = SizeLimit(*self._limits(data), self.cluster).misfits(labels)
        for cluster, size in zip(*misfits, strict=True):
            yield Violation(self, (), f"cluster {cluster} has size {size:.15g}")

    def encode(self, enc: Encoder) -> None:
        enc.limit_size(*self._limits(enc.data), self.cluster)

    def extended(self, data: Data, weights: Any) -> Constraint:
        if self.weights is None:
            return self
        if isinstance(weights, Mapping):
            weights = weights.get(self)
        if weights is None:
            raise InputError(f"{self!r} needs the weights of the new points")
        return replace(self, weights=(*self.weights, *as_weights(weights, "ClusterSize")))

    def describe(self, data: Data) -> str:
        limits = {"at least": self.at_least, "at most": self.at_most}
        amount = " and ".join(f"{word} {v:.15g}" for word, v in limits.items() if v is not None)
        which = "each cluster" if self.cluster is None else f"cluster {self.cluster}"
        if self.weights is None:
            return f"{which} must hold {amount} points"
        return f"{which} must weigh {amount}"
