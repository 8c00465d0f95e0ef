"""Links drawn from known labels, for experiments."""

from typing import Any

import numpy as np

from satclust.constraints.links import Links
from satclust.data.inputs import as_generator, is_whole
from satclust.errors import InputError
from satclust.learn.partial import known_classes


def sample_links(
    labels: Any, n_links: int, *, must_share: float | None = None, random_state: Any = 0
) -> Links:
    """Draw distinct pairs at random: must-links where their labels agree, else cannot-links.

    Parameters
    ----------
    labels
        A class for each row, of any type. Rows labelled -1, None or NaN are never drawn.
    n_links
        How many pairs to draw. The cost does not grow with the number of possible pairs.
    must_share
        The fraction of the links that are must-links. By default every pair is equally likely,
        so many classes give few must-links.
    random_state
        A seed or a NumPy generator.

    Examples
    --------
    >>> import satclust as sc
    >>> links = sc.sample_links(["a", "a", "b", None], 3)
    >>> links.must.tolist(), sorted(links.cannot.tolist())
    ([[0, 1]], [[0, 2], [1, 2]])
    """
    if not is_whole(n_links) or n_links < 0:
        raise InputError(f"n_links must be a whole number from 0, not {n_links!r}")
    if must_share is not None and not 0 <= must_share <= 1:
        raise InputError(f"must_share must be from 0 to 1, not {must_share!r}")
    rng = as_generator(random_state)
    rows, classes, _ = known_classes(labels)
    rows, sizes = rows[np.argsort(classes, kind="stable")], np.bincount(classes)
    # With the rows sorted by class, each one's later partners of either kind form a run.
    following, class_end = np.arange(1, len(rows) + 1), np.repeat(sizes.cumsum(), sizes)
    alike, unlike = class_end - following, len(rows) - class_end
    if must_share is None:
        ranks = _draw(rng, n_links, alike.sum() + unlike.sum(), "links")
        must, cannot = ranks[ranks < alike.sum()], ranks[ranks >= alike.sum()] - alike.sum()
    else:
        must = _draw(rng, round(n_links * must_share), alike.sum(), "must-links")
        cannot = _draw(rng, n_links - len(must), unlike.sum(), "cannot-links")
    return Links(rows[_pairs(must, following, alike)], rows[_pairs(cannot, class_end, unlike)])


def _draw(rng: np.random.Generator, count: int, possible: int, kind: str) -> np.ndarray:
    if count > possible:
        raise InputError(f"cannot draw {count:,} {kind}: the labels give only {possible:,}")
    return rng.choice(possible, count, replace=False)


def _pairs(ranks: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The pairs at `ranks`, in a list where point i has `lengths[i]` partners from `starts[i]`."""
    ends = lengths.cumsum()
    first = np.searchsorted(ends, ranks, side="right")
    return np.column_stack([first, starts[first] + ranks - (ends - lengths)[first]])
