"""Group delivery sites into the fewest rounds: at most 25 km across, and 1,000 kg each."""

import numpy as np
import pandas as pd

import satclust as sc

rng = np.random.default_rng(0)
towns = [(52.37, 4.90), (52.09, 5.12), (51.92, 4.48), (51.44, 5.48)]  # latitude, longitude
sites = pd.DataFrame(np.repeat(towns, 12, axis=0), columns=["latitude", "longitude"])
sites += rng.normal(scale=0.03, size=sites.shape)  # made-up sites around real towns
kilograms = rng.integers(2, 20, len(sites)) * 10

rules = [sc.MaxDiameter(25), sc.ClusterSize(at_most=1_000, weights=kilograms)]
result = sc.Model(sites, None, rules, metric="haversine").solve(sc.MinimizeClusters())

print(result)
print(sites.assign(kg=kilograms).groupby(result.labels)["kg"].agg(["size", "sum"]))
