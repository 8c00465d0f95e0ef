"""A satisfying assignment that stays close to given choices.

Phases alone do not achieve that: a solver decides helper variables too, and those scatter the rest.
"""

import numpy as np

from satclust.exact.backend import Session
from satclust.native import Bools, Floats, Ints

_CAREFUL = 300  # steps that give up one choice each; later ones give up half a core


def nearest_model(
    session: Session, required: list[int], options: Ints, prices: Floats, *, conflicts: int | None
) -> Bools:
    """Make true one literal in each row of `options`, early ones if possible.

    Each row's first literal is assumed. When they clash, the row in the core whose next literal
    adds the least to `prices` moves on to that. `required` must be satisfiable.
    """
    n, width = options.shape
    cursor, rises, steps = np.zeros(n, int), np.diff(prices, append=np.inf), 0
    while True:
        rows = np.flatnonzero(cursor < width)
        chosen = options[rows, cursor[rows]]
        answer = session.solve(required + chosen.tolist(), None, conflicts)
        if answer.values is not None:
            return answer.values
        core = rows[np.isin(chosen, answer.core)]
        core, steps = core[np.argsort(rises[core, cursor[core]], kind="stable")], steps + 1
        if steps < _CAREFUL and len(core) < max(len(rows), 20):
            cursor[core[0]] += 1
        else:
            cursor[core[: (len(core) + 1) // 2]] = width
