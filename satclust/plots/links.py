"""The pairs of points that a model's constraints link."""

from collections.abc import Iterable

import numpy as np

from satclust.constraints.base import Constraint
from satclust.constraints.encoder import compile_rules
from satclust.model import Model


def link_rows(
    model: Model, constraints: Iterable[Constraint] | None = None, *, soft: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The must-links and the cannot-links as pairs of rows, by default of every constraint."""
    chosen = model.constraints if constraints is None else constraints
    rules = compile_rules(chosen, model.data, model.counts[1])
    if soft:
        rules += rules.keeping(np.ones(len(rules.soft_pairs), bool), rules.wishes)
    return rules.must, rules.cannot
