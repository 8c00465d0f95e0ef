"""Even sizes as a preference: the least difference between the largest and the smallest cluster."""

from dataclasses import dataclass

import numpy as np

from satclust import clock
from satclust.data.points import Data
from satclust.effort import Effort
from satclust.engine.query import Query
from satclust.engine.search import Search
from satclust.native import Ints, totals
from satclust.objectives.best import Best
from satclust.rules.base import Rules
from satclust.rules.logic import Enough
from satclust.rules.sizes import SizeLimit


@dataclass(frozen=True)
class SizeSpread:
    """That difference, where 0 counts as 1, since the points need not divide exactly."""

    data: Data

    def value(self, labels: Ints) -> int:
        sizes = totals(labels)
        return max(int(np.ptp(sizes[sizes > 0])), 1)

    def _windows(self, spread: int, least: int, most: int) -> list[SizeLimit]:
        """The ranges of sizes that could hold all the points in `least` to `most` clusters."""
        n, counts = self.data.n, np.arange(least, min(most, self.data.n) + 1)
        largest_at_least = -(-np.maximum(n - self.data.outliers, counts) // counts)
        # The smallest size is from `firsts` to `lasts`. A range that starts at the mean will do
        # for equal sizes too.
        lasts = n // counts
        firsts = np.maximum(largest_at_least - spread, 1)
        starts = {size for a, b in set(zip(firsts, lasts, strict=True)) for size in range(a, b + 1)}
        if spread == 1 and not self.data.outliers:
            starts = set(lasts)
        ones = np.ones(n)
        return [SizeLimit(ones, size, size + spread) for size in sorted(starts, reverse=True)]

    def at_most(self, spread: int, least: int, most: int) -> Rules:
        """Rules that hold exactly when the difference is at most `spread`."""
        windows = self._windows(spread, least, most)
        return Rules(windows[0] if len(windows) == 1 else Enough(1, windows))

    def minimised(self, search: Search, base: Query, labels: Ints) -> Best:
        """Try the least spread first and then bisect, with more effort each time round."""
        best = Best(labels, self.value(labels), bound=1)
        with clock.share(0.5):
            for level in best.levels(search.patience / 20, near=0):
                low = spread = int(best.bound)
                while low < best.value:
                    self._test(search, base.within(Effort(level)), best, spread)
                    if best.value > spread:
                        low = spread + 1
                    spread = (low + int(best.value)) // 2
                if best.closed():
                    break
        return best

    def _test(self, search: Search, query: Query, best: Best, spread: int) -> None:
        """One range of sizes at a time is far quicker to meet or refute than a choice of them."""
        refuted = True
        for window in self._windows(spread, *query.rules.counts):
            answer = search.ask(query + window)
            if answer.labels is not None:
                return best.offer(answer.labels, self.value(answer.labels))
            refuted &= answer.refutation is not None
        if refuted:
            best.prove(spread + 1)
