"""The pairs of points that a model's constraints link."""

from collections.abc import Iterable

import numpy as np

from satclust.constraints.statement import Statement
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.rules.links import links_among


def link_rows(
    model: Model, constraints: Iterable[Constraint] | None = None, *, soft: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The must-links and the cannot-links as pairs of rows, by default of every constraint."""
    statement = Statement.of(model).of_only(
        model.constraints if constraints is None else [*constraints]
    )
    rules = statement.rules + statement.penalty.everything if soft else statement.rules
    links = links_among(rules).lower(1)
    return links.joins, links.splits
