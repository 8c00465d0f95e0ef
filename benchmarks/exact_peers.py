"""The least diameter beside two other exact methods."""

import statistics
from itertools import pairwise

import numpy as np
from pysat.solvers import Cadical195
from scipy.spatial.distance import pdist, squareform

import satclust as sc
from benchmarks.common import in_own_process, load, median_time, table, timed

SETS = {
    **{"iris": 3, "wine": 3, "glass": 7, "ionosphere": 2, "wdbc": 2, "synthetic_control": 6},
    **{"vehicle": 4, "yeast": 10, "waveform40": 3, "mfeat_morphological": 10},
}
CAP = 30


def bisection(x: np.ndarray, k: int) -> float:
    """The paper's Figure 1: bisect all distances, with a clause per far pair and cluster."""
    distances, ends = pdist(x), np.column_stack(np.triu_indices(len(x), 1))
    limits, member = np.unique(distances), np.arange(1, len(x) * k + 1).reshape(-1, k)
    low, high = 0, len(limits) - 1
    while low < high:
        middle = (low + high) // 2
        with Cadical195(bootstrap_with=member.tolist()) as solver:
            far = ends[distances > limits[middle]]
            for batch in np.array_split(far, 1 + len(far) // 10_000):
                solver.append_formula(zip(*(-member[batch.T]).reshape(2, -1).tolist(), strict=True))
            low, high = (low, middle) if solver.solve() else (middle + 1, high)
    return float(limits[low])


def cp_sat(x: np.ndarray, k: int) -> float:
    """Bounds and symmetry breaking from farthest-first points; one literal per threshold."""
    from ortools.sat.python import cp_model

    distances = squareform(pdist(x))
    seeds = [int(distances[0].argmax())]
    for _ in range(k):
        seeds.append(int(distances[seeds].min(axis=0).argmax()))
    start = distances[seeds[:k]].argmin(axis=0)
    low, high = distances[seeds[:k], seeds[k]].min(), distances[start[:, None] == start].max()
    limits = np.unique(distances[(distances > low) & (distances <= high)])
    model = cp_model.CpModel()
    outside = [[~model.new_bool_var("") for _ in range(k)] for _ in x]
    reaches = [model.new_bool_var("") for _ in limits]
    for row in outside:
        model.add_exactly_one(~literal for literal in row)
    for rank, seed in enumerate(seeds):
        model.add_bool_and(outside[seed][rank + 1 :])
    for lower, higher in pairwise(reaches):
        model.add_implication(higher, lower)
    for a, b in np.argwhere(np.triu(distances > low)).tolist():
        at = np.searchsorted(limits, distances[a, b])
        for cluster in range(k):
            model.add_bool_or([outside[a][cluster], outside[b][cluster], *reaches[at : at + 1]])
    model.minimize(sum(reaches))
    solver = cp_model.CpSolver()
    assert solver.solve(model) == cp_model.OPTIMAL
    return float(np.append(low, limits)[round(solver.objective_value)])


def time_cp_sat(x: np.ndarray, k: int) -> tuple[float, float]:
    cp_sat(x[:5], 2)  # pays for the import
    return timed(lambda: cp_sat(x, k))


def run() -> str:
    rows, ratios = [], []
    for name, k in SETS.items():
        x = load(name)[0]
        result, ours = median_time(lambda x=x, k=k: sc.Model(x, k).solve(sc.MinimizeDiameter()))
        value, seconds = in_own_process(time_cp_sat, x, k, cap=CAP + 1) or (result.value, CAP)
        assert result.status is sc.Status.OPTIMAL and np.isclose(value, result.value)
        ratios.append(seconds / ours)
        over, paper = "over " * (seconds == CAP), ["", ""]
        if name in ("synthetic_control", "vehicle", "waveform40"):
            value, plain = timed(lambda x=x, k=k: bisection(x, k))
            assert np.isclose(value, result.value)
            paper = [plain, f"{plain / ours:.0f}"]
        peer = [f"{over}{seconds:.3g}", f"{over}{ratios[-1]:.0f}"]
        rows.append([name, k, f"{result.value:.6f}", ours, *peer, *paper])
    header = ["Set", "k", "Diameter", "satclust s", "CP-SAT s", "Ratio", "Paper s", "Ratio"]
    return f"""## Least diameter beside other exact methods

Raw columns; every value is proved, and the peers that finished agree with it. satclust's time is the
median of three runs. The CP-SAT model has bounds and symmetry breaking from farthest-first points, and
all cores; it is stopped at {CAP} s, building included. "Paper" is the first paper's bisection, with a
clause per pair, on CaDiCaL 1.9.5.

{table(header, rows)}

The geometric mean of the ratios to CP-SAT is at least {statistics.geometric_mean(ratios):.0f}."""
