"""Draw balanced, connected territories around fixed depots, and re-plan them when sites change."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import satclust as sc

rng = np.random.default_rng(0)
towns = rng.uniform(0, 300, (40, 2))
sites = pd.DataFrame(
    towns[rng.integers(40, size=612)] + rng.normal(0, 18, (612, 2)), columns=["x", "y"]
)
sites["visits"], sites["sales"] = rng.integers(1, 9, 612), rng.lognormal(3, 0.5, 612).round()
depots = [(60, 70), (150, 60), (240, 80), (60, 230), (150, 220), (240, 230)]


def plan(sites):
    """The rules for some sites, and the kilometres from their depots."""
    balances = [
        sc.ClusterSize(0.95 * column.sum() / 6, 1.05 * column.sum() / 6, weights=column)
        for column in (sites.visits, sites.sales)
    ]
    rules = [sc.Connected(), sc.MaxDiameter(230), *balances]
    model = sc.Model(sites[["x", "y"]], 6, rules, ids=sites.index, outliers=3)
    return model, sc.MinimizeCost(cdist(sites[["x", "y"]], depots))


model, travel = plan(last_year := sites[:600])
result = model.solve(travel, time_limit=5)
print(result)
sc.plots.regions(model, result).figure.savefig("territories.png")

# Twelve sites close and twelve open. A move is worth 50 km.
home = result.onto(last_year).cluster.reindex(sites.index[12:], fill_value=-1)
model, travel = plan(sites[12:])
again = model.solve(travel + 50 * sc.MinimizeMoves(home), start=home, time_limit=5)
print("Moved:", home.index[(home >= 0) & (home != again.labels)].tolist())
