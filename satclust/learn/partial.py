"""Labels that are known for only some of the points."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from satclust.constraints.links import Links
from satclust.constraints.membership import InCluster
from satclust.errors import InputError
from satclust.model import Model
from satclust.modelling.constraint import Constraint


def known_classes(labels: Any, n: int | None = None) -> tuple[np.ndarray, np.ndarray, list[Any]]:
    """The rows whose label is not -1, None or NaN; their classes, from 0; each class's label."""
    array = np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    if array.ndim != 1 or n not in (None, len(array)):
        raise InputError(f"expected {n or 'a list of'} labels, one per row, not {array.shape}")
    rows = np.flatnonzero(~pd.isna(array))
    rows = rows[array[rows] != -1]
    classes, names = pd.factorize(array[rows])
    return rows, classes, names.tolist()


def label_links(labels: Any, n: int) -> Links:
    """Must-links from each row to the first of its class, and cannot-links between those."""
    rows, classes, _ = known_classes(labels, n)
    first = rows[np.unique(classes, return_index=True)[1]]
    must = np.column_stack([first[classes], rows])
    return Links(must[must[:, 0] != must[:, 1]], combinations(first.tolist(), 2))


def label_constraints(labels: Any, model: Model) -> list[Constraint]:
    """Pin the known rows if their labels are cluster numbers of the model, and else link them."""
    rows, classes, names = known_classes(labels, model.data.n)
    least, most = model.counts
    numbers = range(min(max(least, len(names)), most))
    if all(name in numbers for name in names):
        return [InCluster(row, int(names[at])) for row, at in zip(rows, classes, strict=True)]
    return [label_links(labels, model.data.n)]
