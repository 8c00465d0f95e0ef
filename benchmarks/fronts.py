"""Pareto fronts, and the objectives on two diameters."""

import satclust as sc
from benchmarks.common import load, table, timed, warm_up
from benchmarks.exact_peers import SETS

PUBLISHED = {
    **{"iris": "under 0.1", "wine": "under 0.1", "glass": 0.4, "ionosphere": 2.6, "wdbc": 1.1},
    **{"synthetic_control": 6.7, "vehicle": 5.5, "yeast": "over 3,600", "waveform40": "over 3,600"},
}


def run() -> str:
    warm_up()
    fronts, others = [], []
    for name, k in SETS.items():
        front, seconds = timed(sc.Model(load(name)[0], (2, k)).pareto_front)
        assert front.complete
        fronts.append([name, k, len(front), seconds, PUBLISHED.get(name, "")])
    for name, x, objective in [
        ("wdbc", load("wdbc")[0], sc.MinimizeDiameterSum()),
        ("iris without setosa", load("iris")[0][50:], sc.MinimizeDiameterDifference()),
    ]:
        result = sc.Model(x, 2).solve(objective)
        others.append(
            [
                name,
                objective.quantity,
                f"{result.value:.6f}",
                result.status.value,
                result.stats.seconds,
            ]
        )
    return f"""## Pareto fronts and two diameters

Complete fronts of diameter and separation, with 2 to k clusters, on raw columns. The published times are
those of Dao, Duong and Vrain, *Constrained clustering by constraint programming* (2017), on a 3.4 GHz
Core i5: they are not from this run or this machine.

{table(["Set", "k", "Points", "satclust s", "Published s"], fronts)}

{table(["Set", "Objective", "Value", "Status", "Seconds"], others)}"""
