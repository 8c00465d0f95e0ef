"""Set cover. `reach[i, j]` says that candidate j serves client i, and each client has some."""

import numpy as np

from satclust import clock
from satclust.effort import Effort
from satclust.exact.cpsat import choose
from satclust.native import Bools, Ints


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
    candidates = np.unique(np.packbits(reach, axis=0), axis=1, return_index=True)[1]
    effort.afford(10 * int(reach[:, candidates].sum()))
    # A spared client is served by a stand-in of its own.
    table = np.hstack([reach[:, candidates], np.eye(len(reach), len(reach) if spare else 0)])
    ones = np.arange(table.shape[1]) < len(candidates)
    rows: list[tuple[Ints, int | None, int | None]] = [
        (np.flatnonzero(each), 1, None) for each in table
    ]
    rows += [(np.flatnonzero(ones), None, most), (np.flatnonzero(~ones), None, spare)]
    found = choose(np.zeros(len(ones)), rows, effort.level)
    return None if found is None else candidates[found[ones]].tolist()
