"""How much a score below the threshold counts against a merger, in ``satclust link``.

A merger of two entities pays for every such pair between them, so the doubt that the threshold
expresses is counted many times, and true entities are split. That does least harm where the
threshold is low, and most where it is high. ``--one-per`` shows which it is: it refutes most false
pairs and few true ones, so the pairs just above the threshold that it refutes estimate how many of
them are false.
"""

import numpy as np

import satclust as sc
from satclust.incremental.scored import blocked
from satclust.native import Floats, Ints, ints, shared

_WEAKEST = 0.1  # the part of the positive scores that count as just above the threshold
_ENOUGH = 30  # of those that would be refuted if all were false. With fewer the weight is 1.
_LEAST_WEIGHT = 0.01  # so that negative scores still break ties
_SAMPLE = 20_000  # of the lower half of the negative pairs, which stand for the false ones


def negative_weight(
    model: sc.Model, pairs: Ints, scores: Floats, seconds: float | None, seed: int
) -> float:
    """The cube of the share of false pairs just above the threshold. `pairs` holds rows."""
    positive = scores > 0
    one_per = any(isinstance(each, sc.OnePer) for each in model.constraints)
    if not one_per or positive.all() or _WEAKEST * positive.sum() < _ENOUGH:
        return 1.0
    unnamed = sc.Model(model.data.n, None, [x for x in model.constraints if type(x) is sc.OnePer])
    trusting = sc.MinimizeDisagreement(pairs[positive], scores[positive])
    found = unnamed.solve(trusting, epsilon=0.1, time_limit=seconds, random_state=seed).labels
    if found is None:
        return 1.0
    labels, against = ints(found), pairs[scores <= np.median(scores[~positive])]
    against = against[:: len(against) // _SAMPLE + 1]
    weak = pairs[positive & (scores <= np.quantile(scores[positive], _WEAKEST))]
    refuted_if_false = np.mean(blocked(unnamed, labels, against) & ~shared(labels, against))
    if refuted_if_false * len(weak) < _ENOUGH:
        return 1.0
    false = np.mean(~shared(labels, weak)) / refuted_if_false
    return round(float(np.clip(false**3, _LEAST_WEIGHT, 1)), 2)
