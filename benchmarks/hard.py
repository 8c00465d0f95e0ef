"""Instances with many clusters and little structure, and the choice of the default solver."""

from functools import partial

import satclust as sc
from benchmarks.common import load, table, timed, warm_up

SETS = {"digits": 10, "pendigits": 10, "letter": 26}
SOLVERS = ("minisat22", "glucose4", "maplechrono", "cadical153", "cadical195", "cadical300")
LIMITS = {"digits": 56.3, "pendigits": 200.6}  # below the optimum, and beyond any clique
LIMIT = {"digits": 180, "pendigits": 180, "letter": 60}
CAP = 10


def refutation_time(name: str, backend: str) -> str:
    model = sc.Model(load(name)[0], SETS[name], [sc.MaxDiameter(LIMITS[name])])
    result, seconds = timed(lambda: model.solve(backend=backend, time_limit=CAP))
    return f"{seconds:.1f}" if result.status is sc.Status.INFEASIBLE else f"over {CAP}"


def run() -> str:
    warm_up()
    rows = []
    for name, k in SETS.items():
        model = sc.Model(load(name)[0], k)
        result = model.solve(sc.MinimizeDiameter(), time_limit=LIMIT[name])
        report, seconds = timed(partial(sc.verify, model, result, time_limit=100))
        verdict = f"{report.checks[-1].outcome}, {seconds:.0f} s" if result.certificate else ""
        gap = f"{result.value / result.bound - 1:.2%}"
        rows.append(
            [
                name,
                k,
                f"{result.value:.4f}",
                f"{result.bound:.4f}",
                gap,
                result.stats.seconds,
                verdict,
            ]
        )
    solvers = [
        [each, *(refutation_time(name, each) for name in LIMITS)] for each in ("auto", *SOLVERS)
    ]
    return f"""## Hard instances

The least diameter on raw columns, with 180 s for the two that can be closed and 60 s for letter. `verify` has 100 s.

{table(["Set", "k", "Value", "Proved bound", "Gap", "Seconds", "`verify`"], rows)}

Seconds for each backend to prove a diameter limit impossible, with the same k.

{table(["Backend", *(f"{name}, {limit}" for name, limit in LIMITS.items())], solvers)}"""
