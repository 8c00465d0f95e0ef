"""Set cover. `reach[i, j]` says that candidate j serves client i, and each client has some."""

from functools import partial

import numpy as np

from satclust import clock
from satclust.effort import Effort, GaveUp
from satclust.native import Bools

_INFEASIBLE = 2  # SciPy's status


def cover_by_swaps(
    reach: Bools, start: list[int], most: int, spare: int, effort: Effort
) -> list[int] | None:
    """At most `most` candidates that serve all but `spare` clients; None if it finds none.

    Each step serves one more client and drops the candidate that is missed least. A client weighs
    more for each step that it goes without, which leads the search out of local optima.
    """
    rng, weights, chosen, dropped = np.random.default_rng(0), np.ones(len(reach)), [*start], -1
    served = reach[:, chosen].sum(axis=1)
    for _ in range(most + int(5 * len(reach) * effort.level)):
        clock.check()
        if len(left := np.flatnonzero(served == 0)) <= spare:
            return chosen
        options = np.flatnonzero(reach[rng.choice(left)])
        gains = weights[left] @ reach[np.ix_(left, options)]
        chosen.append(int(options[np.where(options == dropped, 0, gains).argmax()]))
        served += reach[:, chosen[-1]]
        if len(chosen) > most:
            losses = (weights * (served == 1)) @ reach[:, chosen[:-1]]
            dropped = chosen.pop(losses.argmin())
            served -= reach[:, dropped]
            weights += served == 0
    return None


def cover_exactly(reach: Bools, most: int, spare: int, effort: Effort) -> list[int] | None:
    """The same by an integer programme, whose None is a proof. Raises `GaveUp`."""
    from scipy.optimize import LinearConstraint, milp

    candidates = np.unique(np.packbits(reach, axis=0), axis=1, return_index=True)[1]
    effort.afford(10 * int(reach[:, candidates].sum()))
    # A spared client is served by a stand-in of its own.
    table = np.hstack([reach[:, candidates], np.eye(len(reach), len(reach) * bool(spare))])
    ones = np.arange(table.shape[1]) < len(candidates)
    limits = [LinearConstraint(table, lb=1), LinearConstraint([ones, ~ones], ub=[most, spare])]
    options = {
        "node_limit": int(100 * effort.level),
        "time_limit": min(clock.left(), 1e9),
        "mip_rel_gap": 1.0,  # any cover will do
    }
    solve = partial(milp, 1.0 * ones, constraints=limits, integrality=1, options=options)
    found = clock.aside(solve, work=np.inf)
    if found.x is not None:
        return candidates[found.x[ones] > 0.5].tolist()
    if found.status != _INFEASIBLE:
        raise GaveUp
    return None
