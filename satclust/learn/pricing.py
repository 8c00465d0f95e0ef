"""What it should cost to break a link that may be wrong."""

from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.model import Model
from satclust.objectives.base import Objective

_SHARE = 0.35


def fair_price(model: Model, objective: Objective, time_limit: float | None, seed: Any) -> float:
    """A share of what an average point adds to the objective, in a rough clustering with no rules.

    That is about what it costs to move a point into a neighbouring cluster, and much less than
    into a far one. So a link settles a doubtful case, and yields where the data is clear.
    """
    if not objective.adds_up:
        raise InputError(f"link_price='auto' needs a sum, such as inertia, not {objective!r}")
    rough = model.replace(constraints=()).solve(time_limit=time_limit, random_state=seed)
    labels = np.arange(model.data.n) % model.counts[1] if rough.labels is None else rough.labels
    value = abs(objective.evaluate(model.data, model.data.labelling(labels)))
    return _SHARE * value / model.data.n or 1.0
