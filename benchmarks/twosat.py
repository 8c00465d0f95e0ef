"""The native 2SAT solver beside PySAT."""

import numpy as np
from pysat.solvers import Solver

import satclust as sc
from benchmarks.common import median_time, table, timed

PEERS = ("minisat22", "cadical195")


def formula(m: int) -> np.ndarray:
    """Random clauses on m/2 variables, with a planted solution so that no solver stops early."""
    rng = np.random.default_rng(0)
    truth, variables = rng.choice([-1, 1], m // 2 + 1), rng.integers(1, m // 2 + 1, (m, 2))
    signs = np.array([[1, 1], [1, -1], [-1, 1]])[rng.integers(3, size=m)]
    return variables * truth[variables] * signs


def load_and_solve(name: str, clauses: np.ndarray) -> bool:
    with Solver(name=name) as solver:
        for batch in np.array_split(clauses, len(clauses) // 10_000):
            solver.append_formula(zip(*batch.T.tolist(), strict=True))
        return solver.solve()


def measure(m: int) -> list:
    clauses = formula(m)
    assignment, ours = median_time(lambda: sc.solve_2sat(clauses))
    peers = [timed(lambda name=name: load_and_solve(name, clauses)) for name in PEERS]
    assert assignment is not None and all(satisfiable for satisfiable, _ in peers)
    return [m, ours, ours / m * 1e9, *(seconds for _, seconds in peers)]


def run() -> str:
    header = ["Clauses", "satclust s", "ns per clause", *(f"{name} s" for name in PEERS)]
    return f"""## The 2SAT solver

Random satisfiable formulas with two clauses per variable, loaded from an array and solved. The number of
steps is linear; the time per clause rises as the graph outgrows the processor's caches.

{table(header, [measure(m) for m in (10**5, 10**6, 10**7)])}"""
