"""Refusals under a memory cap, and how promptly large jobs stop."""

import _thread
import resource
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

import satclust as sc
from benchmarks import linkage
from benchmarks.common import in_own_process, links_among, load, table, timed, warm_up
from benchmarks.scale import blobs

CAP_GB = 4
MOMENTS = (0.1, 0.4, 1, 2.5, 6, 15)
REFUSALS: dict[str, Callable[[], object]] = {
    "`to_cnf`, a diameter limit on 100,000 points": lambda: sc.Model(
        np.arange(10**5), 3, [sc.MaxDiameter(9)]
    ).to_cnf(),
    "`to_cnf`, the same on 20,000 points": lambda: sc.Model(
        np.arange(20_000), 3, [sc.MaxDiameter(9)]
    ).to_cnf(),
    "`to_cnf`, sizes on a million points": lambda: sc.Model(
        10**6, 5, [sc.ClusterSize(1_000, 300_000)]
    ).to_cnf(),
    "A dense matrix of 60,000 points": lambda: sc.Model(
        np.broadcast_to(0.0, (60_000,) * 2), 2, metric="precomputed"
    ),
    "Sizes and a pinned label, 100,000 points in 10,000 clusters": lambda: sc.Model(
        10**5, 10**4, [sc.ClusterSize(10, 10), sc.InCluster(0, 0)]
    ).solve(),
    "A `CannotLink` of 100,000 points": lambda: sc.Model(
        10**5, None, [sc.CannotLink(*range(10**5))]
    ),
}


def refusal_time(name: str) -> float:
    sc.Model([0, 1, 2, 3], 2, [sc.ClusterSize(2)]).solve()
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_GB << 30,) * 2)
    started = time.perf_counter()
    with suppress(sc.TooLargeError):
        REFUSALS[name]()
        raise AssertionError(f"not refused: {name}")
    return time.perf_counter() - started


def jobs() -> dict[str, tuple[Callable[[], sc.Model], sc.Objective]]:
    (letter, classes), places, rng = (
        load("letter"),
        load("world_cities")[0],
        np.random.default_rng(0),
    )
    large, million = blobs(10**7, 8, 5), blobs(10**6, 8, 5)
    many, some = (
        links_among(classes, rng.integers(len(letter), size=(m, 2))) for m in (4 * 10**6, 300_000)
    )
    noise = sc.Soft(
        links_among(rng.permutation(classes), rng.integers(len(letter), size=(200_000, 2)))
    )
    diameter, sized = sc.MinimizeDiameter(), [sc.ClusterSize(at_most=200_000)]
    _, pairs, scores, source = linkage.generated(10**6, 0.05)
    apart = rng.integers(1_000, size=(9_000, 2))
    return {
        "Diameter, 10 million points": (lambda: sc.Model(large, 5), diameter),
        "Separation, a million points in 8 columns": (
            lambda: sc.Model(million, 5),
            sc.MaximizeSeparation(),
        ),
        "Diameter with sizes, a million points": (lambda: sc.Model(million, 5, sized), diameter),
        "Diameter, letter": (lambda: sc.Model(letter, 26), diameter),
        "Diameter, letter, 4 million links": (lambda: sc.Model(letter, 26, [many]), diameter),
        "Inertia, letter, hard and soft links": (
            lambda: sc.Model(letter, 26, [some, noise]),
            sc.MinimizeInertia(),
        ),
        "Fewest clusters, all towns, 20 km": (
            lambda: sc.Model(places, None, [sc.MaxDiameter(20)], metric="haversine"),
            sc.MinimizeClusters(),
        ),
        "Linkage, a million records, 5 million pairs": (
            lambda: sc.Model(10**6, None, [sc.OnePer(source)]),
            sc.MinimizeDisagreement(pairs, scores),
        ),
        "Costs, 1,000 points in 10 clusters, 9,000 cannot-links": (
            lambda: sc.Model(1_000, 10, [sc.Links(cannot=apart[apart[:, 0] != apart[:, 1]])]),
            sc.MinimizeCost(rng.random((1_000, 10))),
        ),
    }


def overrun(model: sc.Model, objective: sc.Objective, limit: float) -> float:
    return max(timed(lambda: model.solve(objective, time_limit=limit))[1] - limit, 0.0)


def reaction(model: sc.Model, objective: sc.Objective, moment: float) -> float:
    timer, started = threading.Timer(moment, _thread.interrupt_main), time.perf_counter()
    with suppress(KeyboardInterrupt):
        timer.start()
        model.solve(objective)
        timer.cancel()
    return max(time.perf_counter() - started - moment, 0.0)


def run() -> str:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    warm_up()
    linkage.warm_up()
    refusals = [[name, in_own_process(refusal_time, name)] for name in REFUSALS]
    stops = [
        [
            name,
            *(max(delay(make(), objective, at) for at in MOMENTS) for delay in (overrun, reaction)),
        ]
        for name, (make, objective) in jobs().items()
    ]
    return f"""## Refusals and stopping

Seconds until a job past a limit is refused, with memory capped at {CAP_GB} GB.

{table(["Job", "Seconds"], refusals)}

The worst delay, in seconds, when the time limit or Ctrl-C strikes after {", ".join(map(str, MOMENTS))} s.

{table(["Job", "Past the time limit", "After Ctrl-C"], stops)}"""
