"""satclust and its peers behind one signature, and scored runs of them under a cap on CPU time."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, rand_score
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

import satclust as sc
from benchmarks.common import load

with np.errstate():  # importing the package makes every floating-point warning an error
    from active_semi_clustering import exceptions
    from active_semi_clustering.semi_supervised import pairwise_constraints as peer

#: From the points, the number of clusters, the links and a seed, to labels.
Method = Callable[[np.ndarray, int, sc.Links, int], np.ndarray]

GAVE_UP = (exceptions.ClusteringNotFoundException, exceptions.EmptyClustersException)


class COPKMeans(peer.COPKMeans):
    """The peer, counting the assignments that change from each iteration to the next."""

    moves, _last = 0, None

    def _assign_clusters(self, *args: Any) -> np.ndarray:
        labels = super()._assign_clusters(*args)
        self.moves += 0 if self._last is None else np.count_nonzero(labels != self._last)
        self._last = labels
        return labels


class MPCKMeans(peer.MPCKMeans):
    """The peer, with its loop over all pairs vectorised: that alone takes minutes on digits."""

    def _find_farthest_pairs_of_points(self, X: np.ndarray, A: np.ndarray) -> tuple[Any, ...]:
        squares = squareform(pdist(X * np.sqrt(A.diagonal()), "sqeuclidean"))
        return *np.unravel_index(squares.argmax(), squares.shape), squares.max()


def fit_peer(kind: type, x: np.ndarray, k: int, links: sc.Links, seed: int) -> Any:
    """A fitted estimator of active-semi-supervised-clustering, with its default settings."""
    np.random.seed(seed)
    with np.errstate(all="ignore"):
        return kind(k).fit(x, ml=links.must.tolist(), cl=links.cannot.tolist())


def _peer(kind: type) -> Method:
    return lambda x, k, links, seed: fit_peer(kind, x, k, links, seed).labels_


def ours(objective: str = "inertia", learn_metric: bool = False) -> Method:
    """`ConstrainedClustering` with its default settings."""

    def method(x: np.ndarray, k: int, links: sc.Links, seed: int) -> np.ndarray:
        clustering = sc.ConstrainedClustering(
            k, objective, learn_metric=learn_metric, random_state=seed
        )
        return clustering.fit_predict(x, must_link=links.must, cannot_link=links.cannot)

    return method


def k_means(x: np.ndarray, k: int, links: sc.Links, seed: int) -> np.ndarray:
    """scikit-learn's k-means from ten starts. It ignores the links."""
    return KMeans(k, n_init=10, random_state=seed).fit_predict(x)


PEERS = {kind.__name__: _peer(kind) for kind in (COPKMeans, peer.PCKMeans, MPCKMeans)}


def prepared(name: str, standardise: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """A data set with means in its empty cells and no constant column, and classes from 0."""
    x, y = load(name.removesuffix(" without setosa"))
    if name.endswith(" without setosa"):
        x, y = x[y != "Iris-setosa"], y[y != "Iris-setosa"]
    x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    x = x[:, np.ptp(x, axis=0) > 0]
    x = (x - x.mean(axis=0)) / x.std(axis=0) if standardise else x
    return x, np.unique(y, return_inverse=True)[1]


def cpu_timed(function: Callable[..., Any], *args: Any, cap: float) -> tuple[Any, float]:
    """A call's result and its CPU seconds. It is None if a peer gives up or passes `cap`."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, cap)
    started = time.process_time()
    try:
        result = function(*args)
    except (TimeoutError, *GAVE_UP):
        result = None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return result, time.process_time() - started


def trials(
    method: Method,
    x: np.ndarray,
    y: np.ndarray,
    link_sets: Sequence[sc.Links],
    budget: float = np.inf,
    cap: float = 600,
) -> Iterator[dict[str, Any]]:
    """Score a fit on each link set, on one thread: two fits, then more while `budget` lasts."""
    with threadpool_limits(1):
        for seed, links in enumerate(link_sets):
            if budget <= 0 and seed >= 2:
                return
            labels, seconds = cpu_timed(method, x, int(y.max()) + 1, links, seed, cap=cap)
            budget -= seconds
            record = {"seed": seed, "seconds": seconds, "failed": labels is None}
            yield record if labels is None else record | _scores(x, y, links, labels)


def _scores(x: np.ndarray, y: np.ndarray, links: sc.Links, labels: np.ndarray) -> dict[str, float]:
    split, joined = np.diff(labels[links.must]) != 0, np.diff(labels[links.cannot]) == 0
    return {
        "ari": adjusted_rand_score(y, labels),
        "rand": rand_score(y, labels),
        "purity": purity(y, labels),
        "broken": split.sum() + joined.sum(),
        "inertia": inertia(x, labels),
    }


def purity(y: np.ndarray, labels: np.ndarray) -> float:
    """The share of the points that are of their cluster's commonest class."""
    return contingency_matrix(y, labels).max(axis=0).sum() / len(y)


def inertia(x: np.ndarray, labels: np.ndarray) -> float:
    """The sum of squared distances to the cluster means."""
    return sum(x[labels == c].var(axis=0).sum() * np.sum(labels == c) for c in np.unique(labels))
