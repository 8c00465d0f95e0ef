"""Folds that are alike, as a scikit-learn splitter."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold
from sklearn.utils import indexable

from satclust.constraints.links import Links
from satclust.constraints.statement import Statement
from satclust.data.inputs import is_whole
from satclust.errors import InputError
from satclust.learn.estimator import InfeasibleError, TimeLimitError
from satclust.measures.total import count
from satclust.model import Model
from satclust.modelling.constraint import Constraint
from satclust.native import ints
from satclust.objectives.balance import ImbalanceAtAnySize
from satclust.objectives.base import Objective
from satclust.objectives.imbalance import MinimizeImbalance, as_shares
from satclust.objectives.measured import Minimize
from satclust.solving import Run, Settings, TimeLimit

_CLASSES = 20, 1_000  # whole numbers are classes if they have up to 20 values, and never past 1,000
_QUANTILES = 10
_EFFORT = 3  # the last level by default, which is a few seconds
_GREEDY_GROUPS = 10_000  # which take scikit-learn about two seconds


class BalancedKFold(BaseCrossValidator):
    """Folds that are each like the whole in `y`, and that keep `groups` whole.

    `y` may have several columns. Text, truth values and whole numbers with few values are classes,
    and get their proportions. Other numbers get their mean, their spread and their deciles.

    Parameters
    ----------
    n_splits
        The number of folds.
    shares
        Their relative sizes, by default equal. Groups may shift these, for like classes.
    constraints
        Any others. They name rows by position, and fold i is cluster i.
    random_state, time_limit, n_jobs
        As for `Model.solve`, but "auto" is a fixed effort of a few seconds. Each call solves anew,
        and gives the same folds unless a time limit in seconds cuts it short.

    Examples
    --------
    >>> import satclust as sc
    >>> y = [0, 0, 0, 0, 1, 1]
    >>> [sorted(y[row] for row in test) for _, test in sc.BalancedKFold(2).split(y, y)]
    [[0, 0, 1], [0, 0, 1]]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shares: Any = None,
        constraints: Iterable[Constraint] = (),
        random_state: Any = 0,
        time_limit: TimeLimit = "auto",
        n_jobs: int | None = None,
    ) -> None:
        if not is_whole(n_splits) or n_splits < 2:
            raise InputError(f"n_splits must be a whole number from 2, not {n_splits!r}")
        if isinstance(shares, Mapping):
            raise InputError("shares takes a list, with a number for each fold")
        found = as_shares(shares)
        if found is not None and (len(found.values) != n_splits or not found.values.all()):
            raise InputError(f"shares takes a number above 0 for each of {n_splits} folds")
        self.n_splits, self.shares, self.constraints = n_splits, shares, constraints
        self.random_state, self.time_limit, self.n_jobs = random_state, time_limit, n_jobs
        if isinstance(constraints, Iterator):
            self.constraints = tuple(constraints)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def folds(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """The fold of each row, from 0. Raises `InfeasibleError` if the constraints conflict."""
        X, y, groups = indexable(X, y, groups)
        n = X.shape[0] if hasattr(X, "shape") else len(X)
        groups = _numbered(groups, n, self.n_splits)
        first = np.unique(groups, return_index=True)[1][groups]
        ends = np.column_stack([np.arange(n), first])[first != np.arange(n)]
        model, start = Model(n, self.n_splits, self.constraints), None
        columns = {"y": np.zeros(n)} if y is None else _targets(y, self.n_splits)
        if len(ends) and not model.constraints and self.shares is None:
            start = _stratified(list(columns.values())[-1], groups, self.n_splits)
        if start is not None:  # so that neither the sizes nor the whole can end less even
            sizes = np.bincount(start)
            model = model.with_constraints(count().between(sizes.min(), sizes.max()))
        model = model.with_constraints(Links(ends))
        objective = self._objective(columns, n, grouped=len(ends) > 0)
        settings = Settings.of(self.time_limit, self.random_state, self.n_jobs)
        run = Run(Statement.of(model), objective, settings)
        if settings.hurried:
            run.search.last_level = _EFFORT
        result = run.solve(start=None if start is None else ints(start))
        if result.conflict:
            raise InfeasibleError(result.conflict, model)
        if result.labels is None:
            raise TimeLimitError(f"no valid folds were found in time_limit={self.time_limit}")
        return result.labels

    def _iter_test_masks(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Any]:
        folds = self.folds(X, y, groups)
        return (folds == fold for fold in range(self.n_splits))

    def _objective(self, columns: dict[str, Any], n: int, grouped: bool) -> Objective:
        """Exact sizes would leave groups little freedom, so there they are one more term."""
        if not grouped:
            return MinimizeImbalance(columns, shares=self.shares)
        shares = np.ones(self.n_splits) if self.shares is None else np.array(self.shares, float)
        sizes: Any = n * shares / shares.sum() if np.ptp(shares) else n / self.n_splits
        return ImbalanceAtAnySize(columns) + len(columns) * Minimize(
            ((count() - sizes) ** 2 / sizes).sum()
        )


def _numbered(groups: Any, n: int, n_splits: int) -> np.ndarray:
    """The group of each row, from 0 with no gaps. A row with a blank group is on its own."""
    codes = np.arange(n) if groups is None else pd.factorize(np.ravel(groups), sort=True)[0]
    if len(codes) != n:
        raise InputError(f"groups takes one value for each of the {n:,} rows")
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange(np.count_nonzero(codes < 0))
    if (found := codes.max(initial=-1) + 1) < n_splits:
        kind = "rows" if groups is None else "groups"
        raise InputError(f"there are {found} {kind}, too few for {n_splits} folds")
    return codes


def _stratified(classes: Any, groups: np.ndarray, n_splits: int) -> np.ndarray | None:
    """The folds of scikit-learn's greedy, unless it would refuse, be slow or leave one empty."""
    codes = pd.factorize(classes, sort=True, use_na_sentinel=False)[0]
    if groups.max() >= _GREEDY_GROUPS or np.bincount(codes).max() < n_splits:
        return None
    folds = np.zeros(len(groups), int)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        for fold, (_, test) in enumerate(
            StratifiedGroupKFold(n_splits).split(codes, codes, groups)
        ):
            folds[test] = fold
    return folds if np.bincount(folds, minlength=n_splits).all() else None


def _targets(y: Any, n_splits: int) -> dict[str, Any]:
    frame = pd.DataFrame(y.toarray() if hasattr(y, "toarray") else y).reset_index(drop=True)
    most_classes, columns = np.clip(len(frame) // n_splits, *_CLASSES), {}
    for at, (_, column) in enumerate(frame.infer_objects().items()):
        if column.dtype.kind in "iuf":
            values, fractions = column.nunique(), (column.dropna() % 1).any()
            if fractions or values > _CLASSES[0]:
                columns[f"y{at}"] = column
            if fractions or values > most_classes:
                column = np.ceil(column.rank(pct=True) * _QUANTILES)
        columns[f"the classes of y{at}"] = column.astype("category")
    return columns
