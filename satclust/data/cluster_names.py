"""Names for the clusters, and the labels, arrays and tables that go by them."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np

from satclust.data.inputs import as_list, is_missing, is_whole, listing, plain
from satclust.data.labelled import names_of
from satclust.errors import InputError
from satclust.native import Ints, ints

T = TypeVar("T")
ClusterNames = tuple[str, ...] | None


def checked_names(given: Any) -> ClusterNames:
    """Different pieces of text, at least one; or None."""
    if given is None:
        return None
    if isinstance(given, str | set | frozenset) or not np.iterable(given):
        raise InputError(f"cluster_names takes a list with a name for each cluster, not {given!r}")
    names = tuple(map(plain, given))
    if not names:
        raise InputError("cluster_names is empty")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"the name of a cluster must be text that is not blank, not {name!r}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} clusters are named {name!r}")
    return names


def cluster_number(names: ClusterNames, cluster: Any) -> int:
    """The number of a cluster that is given by its name or by its number."""
    if not isinstance(cluster, str):
        return int(cluster)
    if names is None:
        raise InputError(f"there is no cluster {cluster!r}, since the model has no cluster_names")
    if cluster not in names:
        near = get_close_matches(cluster, names, 1)
        hint = f"did you mean {near[0]!r}?" if near else f"they are {listing(names)}"
        raise InputError(f"there is no cluster {cluster!r}; {hint}")
    return names.index(cluster)


def label_numbers(names: ClusterNames, labels: Any) -> Ints:
    """Labels that are names, numbers or blank, as numbers with -1 for a blank."""
    listed, numbers = as_list(np.asarray(labels, object)), {}
    for label in dict.fromkeys(listed):
        if is_missing(label) or label == "":
            numbers[label] = -1
        elif isinstance(label, str) or is_whole(label):
            numbers[label] = cluster_number(names, label)
        else:
            raise InputError(f"a label is the name or the number of a cluster, not {label!r}")
    return ints([numbers[label] for label in listed])


def named_labels(names: ClusterNames, labels: Ints) -> np.ndarray:
    """The name of each label, with None for an outlier; or, with no names, a copy."""
    return labels.astype(np.int64) if names is None else np.array([*names, None], object)[labels]


def with_labels_numbered(owner: Any, names: ClusterNames) -> Any:
    """The dataclass with numbers for any names among its `labels`."""
    if not any(isinstance(each, str) for each in set(owner.labels)):
        return owner
    return dataclasses.replace(owner, labels=label_numbers(names, owner.labels))


def note_clusters(owner: Any, given: Any) -> None:
    """Remember the keys of a mapping, the index of a Series or the columns of a data frame."""
    if isinstance(given, Mapping):
        vars(owner).update(_clusters=tuple(given), _keyed=True)
    elif hasattr(given, "columns"):
        vars(owner).update(_clusters=tuple(map(plain, given.columns)))
    else:
        vars(owner).update(_clusters=names_of(given))


def with_clusters_matched(owner: T, field: str, names: ClusterNames) -> T:
    """The dataclass with the last axis of an array in the order of the clusters' names.

    An array that had no labels, or whose labels are numbers and no names, goes by position.
    """
    labels = vars(owner).get("_clusters")
    if names is None and vars(owner).get("_keyed"):
        raise InputError(f"{owner!r} is a mapping from names, but the model has no cluster_names")
    if labels is None or names is None or labels == names:
        return owner
    place = {str(label): at for at, label in enumerate(labels)}
    if len(labels) != len(names) or place.keys() != set(names):
        if not (vars(owner).get("_keyed") or any(isinstance(each, str) for each in labels)):
            return owner
        faults = {
            "has clusters that the model lacks": [each for each in place if each not in names],
            "lacks some of the model's clusters": [each for each in names if each not in place],
        }
        found = [f"{fault} ({listing(own)})" for fault, own in faults.items() if own]
        raise InputError(f"{owner!r} {', and '.join(found) or 'has a cluster twice'}")
    values = getattr(owner, field)[..., [place[name] for name in names]]
    values.flags.writeable = False
    matched = dataclasses.replace(owner, **{field: values})  # type: ignore[type-var]
    vars(matched).update(_clusters=names, _names=vars(owner).get("_names", {}))
    return matched
