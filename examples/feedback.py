"""Correct k-means one mistake at a time, with the true classes standing in for a person."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import satclust as sc

x, classes = load_wine(return_X_y=True)
x = scale(x)
live = sc.IncrementalClustering(sc.Model(x, 3), KMeans(3, random_state=0).fit_predict(x))
typical = [np.flatnonzero(classes == each)[-1] for each in range(3)]
live.add(sc.CannotLink(*typical))

for row, example in enumerate(np.take(typical, classes)):
    if live.labels[row] != live.labels[example]:
        print(live.add(sc.MustLink(row, example)))
print(f"Adjusted Rand index: {adjusted_rand_score(classes, live.labels):.2f}")

print(live.add(sc.MustLink(typical[0], typical[1])))
live.save("wine.satclust")
