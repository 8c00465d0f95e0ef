"""The points of a model: checked once, named by row or by id, measured by any metric."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from satclust.data import inputs
from satclust.data.centres import is_sparse
from satclust.data.cluster_names import checked_names, cluster_number, label_numbers, named_labels
from satclust.data.inputs import (
    as_coordinates,
    as_list,
    as_numbers,
    is_missing,
    is_whole,
    listing,
    plain,
)
from satclust.data.labelled import Names, in_order_of, mismatch, names_of, positions
from satclust.data.metrics import (
    GLOBE_UNITS,
    Metric,
    canonical,
    ignores_origin,
    latitude_first,
    make_space,
)
from satclust.data.paths import SHORTEST_PATH, PathSpace, edge_lengths, is_graph
from satclust.data.space import Space
from satclust.data.tables import CondensedSpace, SparseSpace, among, grown
from satclust.errors import InputError, TooLargeError
from satclust.native import Floats, Ints, frozen, ints

Dims = Hashable | Sequence[Hashable] | None


MAX_POINTS = 100_000_000


class Data:
    """The points that a constraint is checked against.

    Users name points by id or position. Labels, distances and encoders go by row, and `row`
    and `name` translate.

    Attributes
    ----------
    n
        The number of points.
    coordinates
        A read-only array of shape (n, d), or a sparse one; None if there are none.
    origin
        What has been subtracted from each column: 0, but for integers too large for floats.
    precision
        The relative precision of single-precision input, and otherwise 0.
    metric
        The model's metric, by its usual name.
    columns, ids
        The names of the columns and of the points, or None.
    fitted
        How many rows were there at first. Metrics such as "seuclidean" stay fitted to those.
    outliers
        How many points may have the label -1, which is in no cluster.
    cluster_names
        The name of each cluster, or None.
    """

    #: For each row, what sentences call it in place of its id. An application may set this.
    titles: Sequence[str] | None = None

    def __init__(
        self,
        data: Any,
        metric: Metric | None = None,
        ids: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
        fitted: int | None = None,
        origin: Sequence[int] = (),
        precision: float = 0.0,
        outliers: int = 0,
        cluster_names: Iterable[str] | None = None,
    ) -> None:
        self.cluster_names = checked_names(cluster_names)
        if is_graph(data):
            if metric not in (None, SHORTEST_PATH):
                raise InputError(f"a graph is measured by its shortest paths, not by {metric!r}")
            ids = list(map(plain, data if ids is None else ids))
            order = _nodes_in_order(data, ids)
            data, metric = edge_lengths(data, order), SHORTEST_PATH
        self.metric = metric = canonical("euclidean" if metric is None else metric)
        self.origin, self.precision = tuple(origin), precision or inputs.precision_of(data)
        self.coordinates: Floats | None = None
        self.columns: tuple[Hashable, ...] | None = None
        if isinstance(ids, str) and ids in getattr(data, "columns", ()):
            raise InputError(
                f"ids takes the values: pass frame[{ids!r}], and drop that column from the data"
            )
        self._spaces: dict[Any, Space] = {}
        self._beside_ids = names_of(ids)
        self.ids = None if ids is None else tuple(ids)
        if self.ids and set(map(type, self.ids)) != {str}:
            self.ids = tuple(map(plain, self.ids))
        if (rows := self.positions_of(names_of(data))) is not None:
            data = (
                inputs.checked_table(data).iloc[rows, rows]
                if metric == "precomputed"
                else data.iloc[rows]
            )
        if is_whole(data):
            self.n = int(data)
        elif metric in ("precomputed", SHORTEST_PATH):
            table = _table(data, metric, self.precision)
            self.n, self._spaces[None, metric] = table.n, table
        else:
            self.columns = inputs.column_names(data) or (tuple(columns) if columns else None)
            self.coordinates, found = as_coordinates(data, self.columns)
            self.origin = self.origin or found
            self.n = self.coordinates.shape[0]
        if self.n < 1:
            raise InputError(f"a model needs at least one point, not {self.n}")
        if self.n > MAX_POINTS:
            raise TooLargeError(f"a model is limited to {MAX_POINTS:,} points, not {self.n:,}")
        self.fitted, self.outliers = fitted or self.n, _outliers(outliers)
        if self.coordinates is not None:
            self.space()
        self._rows = None if self.ids is None else _index(self.ids, self.n)

    @property
    def has_distances(self) -> bool:
        """False when the model was given only a number of points."""
        return bool(self._spaces)

    def row(self, point: Hashable) -> int:
        """The row of a point as the user names it."""
        if self._rows is not None:
            if isinstance(point := plain(point), Hashable) and point in self._rows:
                return self._rows[point]
            raise InputError(f"unknown id {point!r}; ids look like {self.name(0)!r}")
        position: Any = point
        if not is_whole(position):
            raise InputError(
                f"unknown point {point!r}; a point is a row position, unless the model has ids"
            )
        if not 0 <= position < self.n:
            raise InputError(f"unknown point {point}; row positions run from 0 to {self.n - 1}")
        return int(position)

    def rows(self, points: Any) -> Ints:
        """The rows of a sequence or an array of points, in the same shape."""
        if not isinstance(points, np.ndarray):
            return ints([self.row(point) for point in points])
        if self._rows is None and points.dtype.kind in "iu" and points.size:
            self.row(int(points.min()))
            self.row(int(points.max()))
            return ints(points)
        return self.rows(as_list(points)).reshape(points.shape)

    def name(self, row: int) -> Hashable:
        """The user's name for a row."""
        return int(row) if self.ids is None else self.ids[row]

    def called(self, row: Any) -> str:
        """What a sentence calls a point."""
        return self.listed([row])

    def listed(self, rows: Any, most: int = 12) -> str:
        """What a sentence calls some points, cut short if there are many."""
        names = [self.titles[row] if self.titles else self.name(row) for row in rows[:most]]
        return listing(names, most, len(rows))

    def cluster(self, cluster: int | str) -> int:
        """The number of a cluster as the user names it."""
        return cluster_number(self.cluster_names, cluster)

    def cluster_name(self, number: int) -> int | str:
        """The user's name for a cluster's number."""
        names = self.cluster_names
        return names[number] if names and 0 <= number < len(names) else int(number)

    def cluster_title(self, cluster: int) -> str:
        """What heads a list of its members."""
        name = self.cluster_name(cluster)
        return name if isinstance(name, str) else f"cluster {name}"

    def cluster_words(self, cluster: int | str) -> str:
        """A cluster as sentences call it: "cluster 2", or its name in quotes."""
        name = cluster if isinstance(cluster, str) else self.cluster_name(cluster)
        return repr(name) if isinstance(name, str) else f"cluster {name}"

    def named_labels(self, labels: Ints) -> np.ndarray:
        """A copy of labels or, if the clusters have names, those; an outlier's is then None."""
        return named_labels(self.cluster_names, labels)

    def n_labels(self, most: int) -> int:
        """Labels are below this, with at most so many non-empty clusters."""
        return len(self.cluster_names) if self.cluster_names else most

    def space(self, dims: Dims = None, metric: Metric | None = None) -> Space:
        """Distances on some columns (default: all) under a metric (default: the model's)."""
        metric = self.metric if metric is None else canonical(metric)
        if not self.has_distances and self.coordinates is None:
            raise InputError("this model has no distances: it was given only a number of points")
        if self.coordinates is None and (dims is not None or metric != self.metric):
            raise InputError("dims and metric need coordinates, but distances are precomputed")
        key = (None if dims is None else self.positions(dims), metric)
        if key not in self._spaces:
            assert self.coordinates is not None
            columns = self.globe_columns(dims) if metric in GLOBE_UNITS else key[0]
            shifted = any(self.origin) and any(
                self.origin[at] for at in columns or range(len(self.origin))
            )
            if shifted and not ignores_origin(metric):
                raise InputError(
                    f"the data has integers with more digits than metric {metric!r} can see; "
                    "subtract a constant, or convert them to floats"
                )
            x = self.coordinates if columns is None else self.coordinates[:, list(columns)]
            x = x if is_sparse(x) else frozen(x)
            self._spaces[key] = space = make_space(x, metric, self.fitted)
            space.precision = self.precision
        return self._spaces[key]

    def globe_columns(self, dims: Dims = None) -> tuple[int, ...]:
        """The positions of the latitude and the longitude: by their names, or else as they come."""
        assert self.coordinates is not None
        found = tuple(range(self.coordinates.shape[1])) if dims is None else self.positions(dims)
        if (
            self.columns
            and len(found) == 2
            and not latitude_first([self.columns[at] for at in found])
        ):
            return found[::-1]
        return found

    def positions(self, dims: Dims) -> tuple[int, ...]:
        """The positions of one column or several, each given by name or position."""
        assert self.coordinates is not None
        width, names = self.coordinates.shape[1], self.columns or ()
        found, given = [], list[Any](dims if isinstance(dims, list | tuple) else [dims])
        for dim in given:
            if names.count(dim) > 1:
                raise InputError(f"two columns are named {dim!r}; give a position instead")
            if dim in names:
                found.append(names.index(dim))
            elif is_whole(dim) and 0 <= dim < width:
                found.append(int(dim))
            else:
                known = f"the columns are {list(names)}" if names else f"use 0 to {width - 1}"
                raise InputError(f"unknown column {dim!r}; {known}")
        if not found:
            raise InputError("dims is empty; name a column, or leave it out to use them all")
        return tuple(found)

    @property
    def embedding(self) -> Floats:
        """Coordinates in which a compact cluster is round. With no geometry, no columns."""
        return self.space().embedding if self.has_distances else frozen(np.zeros((self.n, 0)))

    def source(self) -> Any:
        """Coordinates, a matrix or a count, from which these points can be made again."""
        if self.coordinates is not None:
            return self.coordinates
        table: Any = self.space() if self.has_distances else None
        return table.matrix() if table else self.n

    def head(self, n: int) -> "Data":
        """The first n points."""
        return self if n == self.n else self.subset(ints(np.arange(n)))

    def subset(self, kept: Ints) -> "Data":
        """The points in some rows, in rising order."""
        source: Any = len(kept) if self.coordinates is None else self.coordinates[kept]
        if self.has_distances and self.coordinates is None:
            source = among(self.source(), kept)
        ids, old = self.ids and self.names_left(kept, kept), int(np.sum(kept < self.fitted))
        fitted = old if 2 * old > self.fitted else None  # or a metric would rest on too few
        same = self.origin, self.precision, self.outliers, self.cluster_names
        return Data(source, self.metric, ids, self.columns, fitted, *same)

    def names_left(self, rows: Any, kept: Ints) -> list[Hashable]:
        """Those of some rows that are among the `kept`, by the names that they have in `subset`."""
        places = np.searchsorted(kept, rows := ints(rows))
        places = places[kept[np.minimum(places, len(kept) - 1)] == rows]
        return (
            places.tolist()
            if self.ids is None
            else [self.ids[row] for row in kept[places].tolist()]
        )

    def replace(self, metric: Metric | None, ids: Iterable[Hashable] | None) -> "Data":
        """The same points with these ids, under this metric or, for None, their own."""
        metric = self.metric if metric is None else canonical(metric)
        if metric != self.metric and (self.coordinates is None or metric == "precomputed"):
            raise InputError(f"metric {metric!r} cannot replace {self.metric!r}; make a new Model")
        return self._remade(self.source(), metric, ids)

    def _remade(self, source: Any, metric: Metric, ids: Iterable[Hashable] | None) -> "Data":
        same = self.columns, self.fitted, self.origin, self.precision, self.outliers
        return Data(source, metric, ids, *same, self.cluster_names)

    def with_outliers(self, outliers: int) -> "Data":
        """The same points, of which that many may be left out."""
        other = copy.copy(self)
        other.outliers = _outliers(outliers)
        return other

    def with_cluster_names(self, names: Iterable[str] | None) -> "Data":
        """The same points, for clusters of those names."""
        other = copy.copy(self)
        other.cluster_names = checked_names(names)
        return other

    def extended(self, rows: Any, ids: Iterable[Hashable] | None) -> "Data":
        """These points and more, given as `IncrementalClustering.add_points` takes them."""
        if is_graph(rows) and self.metric == SHORTEST_PATH and self.ids is not None:
            ids = [node for node in rows if node not in (self._rows or ())]
            edges = edge_lengths(rows, [*self.ids, *ids]).tocoo()
            later, earlier = np.maximum(edges.row, edges.col), np.minimum(edges.row, edges.col)
            if (later < self.n).any():
                raise InputError("each edge that comes with new points must touch one of them")
            size = (len(ids), self.n + len(ids))
            lengths = edges.data / (1 + rows.is_directed())  # the two directions add up
            rows = type(edges)((lengths, (later - self.n, earlier)), shape=size).tocsr()
        if (ids is None) != (self.ids is None):
            raise InputError("new points need ids if, and only if, the model has ids")
        if ids is not None and self.ids is not None:
            beside, ids = names_of(ids), tuple(map(plain, ids))
            rows = rows if names_of(rows) == beside else in_order_of(ids, rows)
            if self.coordinates is None and hasattr(rows, "T"):  # a column for each point
                rows = in_order_of((*self.ids, *ids), rows.T).T
        if is_sparse(self.coordinates):
            from scipy import sparse

            source = sparse.vstack([self.coordinates, self._like_ours(sparse.csr_array(rows))])
        elif self.coordinates is not None:
            source = np.vstack([self.coordinates, self._like_ours(rows)])
        elif self.has_distances:
            rows = rows if hasattr(rows, "tocsr") else np.atleast_2d(as_numbers(rows))
            n = self.n + rows.shape[0]
            if rows.shape[1] != n:
                raise InputError(
                    f"each new point needs {n} distances: to the old points and the new"
                )
            source = grown(self.source(), n, rows)
        elif is_whole(rows) and rows > 0:
            source = self.n + rows
        else:
            raise InputError(
                f"this model has no geometry, so give a number of points, not {rows!r}"
            )
        names = None if ids is None or self.ids is None else (*self.ids, *ids)
        return self._remade(source, self.metric, names)

    def _like_ours(self, rows: Any) -> Floats:
        assert self.coordinates is not None
        width = self.coordinates.shape[1]
        if self.columns and hasattr(rows, "columns"):
            if set(inputs.column_names(rows) or ()) != set(self.columns):
                raise InputError(
                    f"the new columns are {list(rows.columns)}, not {list(self.columns)}"
                )
            rows = rows[list(self.columns)]
        shape = rows.shape if is_sparse(rows) else as_numbers(rows).shape
        if len(shape) < 2 and width > 1:  # one point
            rows, shape = np.asarray(rows, getattr(rows, "dtype", object))[None], (1, *shape)
        if (shape[1:] or (1,)) != (width,):
            raise InputError(f"new points need {width} columns, not shape {shape}")
        return as_coordinates(rows if shape else [rows], self.columns, self.origin)[0]

    def positions_of(self, names: Names) -> Ints | None:
        """Where each point stands among `names`, if those are the ids in another order.

        If the ids were a column of a data frame, its other columns line up with them as they are.
        """
        return None if names == self._beside_ids else positions(names, self.ids)

    def by_row(self, given: Any) -> np.ndarray:
        """An entry for each point, or a result's labels, as an array in the order of the rows."""
        order = self.positions_of(names_of(given))
        array = np.asarray(given.labels if inputs.is_result(given) else given)
        return array if order is None else array[order]

    def labelling(self, labels: Any) -> Ints:
        """Check that `labels` holds one cluster number, or an outlier's -1, for each point."""
        array = self.by_row(labels)
        if array.shape != (self.n,):
            raise InputError(f"expected {self.n} labels, one per point, not shape {array.shape}")
        if self.cluster_names and array.dtype.kind in "USO":
            array = label_numbers(self.cluster_names, array)
        if array.dtype.kind not in "iubf":
            raise InputError(f"labels must be cluster numbers from 0, not {plain(array[0])!r}")
        least = -1 if self.outliers else 0
        wrong = ~((array >= least) & (array < max(self.n, 2**20)) & (array == np.floor(array)))
        if wrong.any():
            row = wrong.argmax()
            hint = "; the model allows no outliers" if array[row] == -1 else ""
            raise InputError(
                f"the label in row {row} is {array[row]}, not a cluster number from 0{hint}"
            )
        return ints(array)

    def rough_labelling(self, labels: Any, most: int) -> Ints:
        """Labels that may have -1 anywhere. Text, or too high numbers for `most`, are ranked.

        If the clusters have names, any text must be one of those.
        """
        array = self.by_row(labels)
        if array.dtype.kind in "USO" and self.cluster_names and array.shape == (self.n,):
            array = label_numbers(self.cluster_names, array)
        elif array.dtype.kind in "USO" and array.shape == (self.n,):
            blank = np.array([is_missing(each) or each == -1 for each in array.tolist()])
            ranks = np.unique(array[~blank].astype(str), return_inverse=True)[1]
            array = np.full(self.n, -1)
            array[~blank] = ranks
        blank = (array == -1) | (array != array)
        found = np.where(blank, -1, self.labelling(np.where(blank, 0, array)))
        used = np.unique(found[found >= 0])
        return ints(
            np.where(blank, -1, np.searchsorted(used, found))
            if len(used) <= most <= found.max()
            else found
        )


def _nodes_in_order(graph: Any, ids: list[Hashable]) -> list[Hashable]:
    """The nodes as the ids list them. Nodes that are only numbered from 0 may be given names."""
    if len(ids) == len(graph) and all(map(graph.has_node, ids)):
        return ids
    if list(graph) != list(range(len(graph))):
        raise mismatch("the graph", list(graph), ids)
    return list(graph)


def _outliers(count: Any) -> int:
    if not is_whole(count) or count < 0:
        raise InputError(f"outliers must be a whole number of points, 0 or more, not {count!r}")
    return int(count)


def _table(matrix: Any, metric: Metric, precision: float) -> Space:
    space: Space
    if hasattr(matrix, "tocsr"):
        space = (PathSpace if metric == SHORTEST_PATH else SparseSpace)(matrix, precision)
    elif metric == SHORTEST_PATH:
        raise InputError(f"metric {metric!r} takes a networkx graph or a sparse matrix of edges")
    else:
        space = CondensedSpace(as_numbers(inputs.checked_table(matrix)), precision)
    space.precision = precision
    return space


def value_codes(values: Any, n: int) -> tuple[Ints, list[Hashable]]:
    """A number from 0 for each row's value, or -1 if it is missing; and the values in turn."""
    numbers: dict[Hashable, int] = {}
    codes = ints([numbers.setdefault(value, len(numbers)) for value in values])
    if len(codes) != n:
        raise InputError(f"there are {len(codes)} values for {n} points")
    known = np.array([not is_missing(value) for value in numbers], np.bool_)
    names = [plain(value) for value, kept in zip(numbers, known, strict=True) if kept]
    return ints(np.cumsum(known) * known - 1)[codes], names


def _index(ids: Sequence[Hashable], n: int) -> dict[Hashable, int]:
    if len(ids) != n:
        raise InputError(f"there are {len(ids)} ids for {n} points")
    rows: dict[Hashable, int] = {}
    if set(map(type, ids)) == {str} and len(found := dict(zip(ids, range(n), strict=True))) == n:
        return found
    for row, name in enumerate(ids):
        if not isinstance(name, Hashable) or is_missing(name):
            raise InputError(f"the id in row {row} is {name!r}, which cannot name a point")
        if rows.setdefault(name, row) != row:
            raise InputError(f"id {name!r} is repeated, in rows {rows[name]} and {row}")
    return rows
