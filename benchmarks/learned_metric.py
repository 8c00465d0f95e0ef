"""Does learning a metric from links help, on columns as they come?"""

import numpy as np
from sklearn.metrics import adjusted_rand_score

import satclust as sc
from benchmarks.common import banking, load, table, warm_up

SETS = ["iris", "wine", "glass", "ionosphere", "wdbc", "vehicle", "yeast", "segmentation", "digits"]


def cell(x, classes, count, share, seeds):
    """The mean index without learning and with it, and the standard error of the difference."""
    scores, k = [], len(set(classes))
    for seed in range(seeds):
        links = sc.sample_links(classes, count, must_share=share, random_state=seed)
        fits = (
            sc.ConstrainedClustering(
                k, sc.MinimizeInertia(3), learn_metric=learn, random_state=seed
            )
            for learn in (False, True)
        )
        found = (fit.fit_predict(x, must_link=links.must, cannot_link=links.cannot) for fit in fits)
        scores.append([adjusted_rand_score(classes, labels) for labels in found])
    plain, learned = np.array(scores).T
    return f"{plain.mean():.2f} to {learned.mean():.2f} ± {np.std(learned - plain, ddof=1) / seeds**0.5:.2f}"


def rows(seeds=6):
    for name in SETS:
        yield [
            name,
            *(
                cell(*load(name), count, share, seeds)
                for count, share in [(30, None), (100, None), (400, None), (200, 0.5)]
            ),
        ]


def texts():
    yield ["Banking77", *(cell(*banking(), count, 0.5, 2) for count in (500, 2_000))]


def run():
    warm_up()
    return f"""## Learning a metric

The adjusted Rand index of `ConstrainedClustering` on raw columns, without `learn_metric` and with it, under the same
true links. Means of six seeds (two for Banking77), with the standard error of the difference.

{table(["Set", "30 random links", "100", "400", "200, half must-links"], rows())}

{table(["Set", "500 links, half must-links", "2,000"], texts())}"""
