"""Constrained clustering as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from satclust import catalog
from satclust.constraints.distances import MaxDiameter, Measured, MinSeparation
from satclust.constraints.links import Links
from satclust.constraints.sizes import ClusterSize
from satclust.constraints.soft import Soft
from satclust.data import centres as vectors
from satclust.data.metrics import GLOBE_UNITS, Metric, canonical
from satclust.errors import InputError
from satclust.learn.metric import MetricLearner
from satclust.learn.nearest import nearest_row
from satclust.learn.partial import label_constraints
from satclust.learn.pricing import fair_price
from satclust.model import Count, Model
from satclust.modelling.constraint import Constraint, within
from satclust.native import frozen, ints, totals
from satclust.objectives.base import Objective
from satclust.objectives.clusters import MinimizeClusters
from satclust.objectives.inertia import MinimizeInertia
from satclust.objectives.medoids import MinimizeMedoidDistance
from satclust.objectives.penalty import MinimizePenalty
from satclust.result import Conflict, Result, Status

_EUCLIDEAN = ("euclidean", "sqeuclidean")


class InfeasibleError(ValueError):
    """No clustering obeys the constraints. It prints why.

    Attributes
    ----------
    conflict
        The constraints that cannot hold together.
    model
        The impossible model, whose `repairs()` suggests ways out.
    """

    def __init__(self, conflict: Conflict, model: Model) -> None:
        super().__init__(conflict, model)
        self.conflict, self.model = conflict, model

    def __str__(self) -> str:
        return f"No clustering obeys the constraints. {self.conflict}"


class TimeLimitError(TimeoutError):
    """Time ran out with neither valid labels nor a proof that there are none."""


class ConstrainedClustering(ClusterMixin, BaseEstimator):
    """Clustering that obeys every constraint, or raises with the few that conflict.

    Parameters
    ----------
    n_clusters
        An exact number, a range `(least, most)`, or None for any. With None the inertia would be
        0, so the default objective then gives the fewest clusters, made compact.
    objective
        "inertia" (k-means), "medoid-distance", "diversity", "silhouette", "diameter", "radius",
        "separation", "ratio", "diameter-sum", "diameter-difference", "clusters", an `Objective`, or
        None for any valid clustering.
        "auto" is inertia, or the diameter if distances are precomputed.
    min_size, max_size
        The number of points in each cluster, bounds included.
    max_diameter, min_separation
        The greatest distance within a cluster, and the least between two, bounds included.
    outliers
        How many rows may be left out of every cluster, with the label -1.
    constraints
        Any other constraints. They name points by row position.
    link_price
        For links that may be wrong: what it costs to break one of those that `fit` is given, in the
        objective's units. "auto" takes it from the data. With None they are never broken.
    metric
        As for `Model`. With "precomputed", `fit` takes a square matrix, dense or sparse.
    learn_metric
        Cluster in the coordinates of a `MetricLearner`, fitted to the links and partial labels
        that `fit` is given. Those have no units, so limits on distances are refused.
    random_state, time_limit, n_jobs
        As for `Model.solve`.

    Attributes
    ----------
    labels_, n_clusters_
        The cluster of each row, and the number of non-empty clusters.
    cluster_centers_
        The mean of each cluster, in the columns of `X`. Absent if distances are precomputed.
    medoid_indices_
        The row at the centre of each cluster, if the objective has such rows.
    model_, result_
        The `Model` that was solved, and its `Result`, with the objective's value and bound.
    metric_learner_
        The fitted `MetricLearner`, or None.

    Examples
    --------
    >>> import satclust as sc
    >>> clustering = sc.ConstrainedClustering(2).fit([[0], [1], [10], [12]], must_link=[(1, 2)])
    >>> clustering.labels_.tolist(), clustering.predict([[15]]).tolist()
    ([0, 0, 0, 1], [1])
    """

    def __init__(
        self,
        n_clusters: Count = 8,
        objective: str | Objective | None = "auto",
        *,
        min_size: int | None = None,
        max_size: int | None = None,
        max_diameter: float | None = None,
        min_separation: float | None = None,
        outliers: int = 0,
        constraints: Iterable[Constraint] = (),
        link_price: float | str | None = None,
        metric: Metric = "euclidean",
        learn_metric: bool = False,
        random_state: Any = 0,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.min_size = min_size
        self.max_size = max_size
        self.max_diameter = max_diameter
        self.min_separation = min_separation
        self.outliers = outliers
        self.constraints = constraints
        self.link_price = link_price
        self.metric = metric
        self.learn_metric = learn_metric
        self.random_state = random_state
        self.time_limit = time_limit
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
    ) -> Self:
        """Cluster the rows of `X`. `y` is ignored.

        Parameters
        ----------
        must_link, cannot_link
            Pairs of row positions, of shape (n_links, 2).
        partial_labels
            A label for each row, with -1, None or NaN for unknown. Rows share a cluster exactly
            if they share a label. Labels that are all cluster numbers are kept in `labels_`.

        Raises
        ------
        InfeasibleError
            If the constraints are proved impossible.
        TimeLimitError
            If time runs out before there are labels. If it runs out later, or an exact
            objective that is no sum is not proved best, there is a `ConvergenceWarning`.
        """
        x = self._validated(X, reset=True)
        objective, links = self._objective(), Links(must_link, cannot_link)
        # A frame goes in whole, so that constraints can name its columns.
        given = X if hasattr(X, "columns") or isinstance(X, np.memmap) else x
        model = Model(
            given, self.n_clusters, self._constraints(), metric=self.metric, outliers=self.outliers
        )
        linked = bool(len(links.must) or len(links.cannot))
        if linked:
            model = model.with_constraints(links if self.link_price is None else Soft(links))
        if partial_labels is not None:
            model = model.with_constraints(*label_constraints(partial_labels, model))
        learner = None
        if self.learn_metric:
            learner = self._learner(model).fit(x, None, links.must, links.cannot, partial_labels)
            model = model.replace(data=learner.transform(x))
        if linked and self.link_price is not None and objective is not None:
            objective += self._price(model, objective) * MinimizePenalty()
        self.result_ = self._solve(model, objective)
        self.__dict__.pop("medoid_indices_", None)
        if self.result_.centres is not None:
            self.medoid_indices_ = np.array(
                [row for _, row in sorted(self.result_.centres.items())]
            )
        self.model_, self.metric_learner_ = model, learner
        self.labels_ = np.array(self.result_.labels)
        self.n_clusters_ = len(self.result_.sizes)
        if not self._precomputed:
            self.cluster_centers_ = _means(x, self.labels_)
        if model.data.metric in GLOBE_UNITS:
            centres = _means(model.data.embedding, self.labels_)
            self.cluster_centers_[:, model.data.globe_columns()] = _in_degrees(centres)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each new row, taken alone: constraints bind only the fitted rows.

        That is the nearest centre for Euclidean inertia, the nearest medoid for a sum of distances
        to those, and else the cluster of the nearest fitted row that is no outlier. With
        `metric="precomputed"`, `X` holds the distances to the fitted rows.
        """
        check_is_fitted(self, "labels_")
        x, data = self._mapped(self._validated(X, reset=False)), self.model_.data
        leading = getattr(self.result_.objective, "objectives", [self.result_.objective])[0]
        if isinstance(leading, MinimizeMedoidDistance) and hasattr(self, "medoid_indices_"):
            return self.labels_[nearest_row(data, x, np.sort(self.medoid_indices_))]
        if isinstance(leading, MinimizeInertia) and data.metric in _EUCLIDEAN:
            used = np.array(list(self.result_.sizes))
            centres = np.asarray(self._mapped(self.cluster_centers_[used]), float)
            return used[vectors.nearest(_as_vectors(x), centres)]
        return self.labels_[nearest_row(data, x, np.flatnonzero(self.labels_ >= 0))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = self._precomputed
        inputs.sparse = not self.learn_metric
        return tags

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.metric, str) and canonical(self.metric) == "precomputed"

    def _validated(self, X: Any, reset: bool) -> Any:
        if self._precomputed:
            _check_distances(X, width=None if reset else self.n_features_in_)
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32, np.int64],
            accept_sparse=False if self.learn_metric else ["csr"],
            ensure_all_finite=not (reset or self._precomputed),  # a Model says where a value stands
        )

    def _mapped(self, x: Any) -> Any:
        return x if self.metric_learner_ is None else self.metric_learner_.transform(x)

    def _objective(self) -> Objective | None:
        objective = self.objective
        if objective == "auto":
            objective = "diameter" if self._precomputed and self.n_clusters else "inertia"
        if isinstance(objective, str):
            known = catalog.objective_names()
            if objective not in known:
                raise InputError(f"unknown objective {objective!r}; use one of {list(known)}")
            objective = catalog.by_default(known[objective])
        if self.n_clusters is None and isinstance(objective, MinimizeInertia):
            return MinimizeClusters()
        return objective

    def _price(self, model: Model, objective: Objective) -> float:
        if not isinstance(self.link_price, str):
            return self.link_price  # type: ignore[return-value]
        if self.link_price != "auto":
            raise InputError(f"link_price is a number, 'auto' or None, not {self.link_price!r}")
        limit = None if self.time_limit is None else self.time_limit / 10
        return fair_price(model, objective, limit, self.random_state)

    def _constraints(self) -> list[Constraint]:
        given = self.constraints
        constraints = list(given) if isinstance(given, Iterable) else [given]
        if self.min_size is not None or self.max_size is not None:
            constraints.append(ClusterSize(self.min_size, self.max_size))
        if self.max_diameter is not None:
            constraints.append(MaxDiameter(self.max_diameter))
        if self.min_separation is not None:
            constraints.append(MinSeparation(self.min_separation))
        return constraints

    def _learner(self, model: Model) -> MetricLearner:
        if canonical(self.metric) != "euclidean":
            raise InputError(f"learn_metric=True would replace metric={self.metric!r}; drop one")
        for constraint in model.constraints:
            if any(isinstance(each, Measured) for each in within(constraint)):
                raise InputError(
                    f"learn_metric=True would change the units of {constraint!r}; to limit "
                    "learned distances, put a MetricLearner before this step in a Pipeline"
                )
        return MetricLearner().set_output(transform="default")

    def _solve(self, model: Model, objective: Objective | None) -> Result:
        result = model.solve(
            objective,
            time_limit=self.time_limit,
            random_state=self.random_state,
            n_jobs=1 if self.n_jobs is None else self.n_jobs,
        )
        if result.conflict is not None:
            raise InfeasibleError(result.conflict, model)
        if result.labels is None:
            raise TimeLimitError(f"{result.headline} Raise time_limit={self.time_limit}.")
        unproved = objective is not None and objective.exact and not objective.adds_up
        if (unproved or result.stats.timed_out) and result.status is not Status.OPTIMAL:
            message = f"The search stopped short, with time_limit={self.time_limit}."
            warnings.warn(f"{message} {result.headline}", ConvergenceWarning, stacklevel=3)
        return result


def _check_distances(X: Any, width: int | None) -> None:
    """Refuse NaN and negative distances, in the words that scikit-learn's estimators use."""
    x = check_array(X, accept_sparse=["csr"], ensure_all_finite=False)
    known = x.data if hasattr(x, "tocsr") else x
    if np.isnan(known).any():
        raise InputError("a distance is NaN; use inf for a pair that is out of reach")
    if known.min(initial=0) < -1e-6 * known.max(initial=0, where=np.isfinite(known)):
        raise InputError(f"Negative values in data: a distance is {known.min()}")
    if (width := width or x.shape[0]) != x.shape[1] and np.isinf(known).any():
        raise InputError(f"a distance may be inf, but each row needs {width}, not {x.shape[1]}")


def _as_vectors(x: Any) -> Any:
    return csr_array(x, dtype=float) if vectors.is_sparse(x) else frozen(x)


def _means(x: Any, labels: np.ndarray) -> np.ndarray:
    """The mean of each cluster's rows, or NaN for a number that no row has."""
    sizes, points = totals(labels), _as_vectors(x)
    means = vectors.fit_centres(points, np.ones(len(labels), np.int32), ints(labels), len(sizes))[0]
    return np.where(sizes[:, None] > 0, means, np.nan)


def _in_degrees(places: np.ndarray) -> np.ndarray:
    """The latitude and longitude of 3D vectors. Averaging longitudes would fail at 180."""
    x, y, z = places.T
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
