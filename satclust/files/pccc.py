"""Read the JSON constraints of Baumann and Hochbaum's PCCC algorithm."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from satclust.errors import InputError
from satclust.files.pairs import Complaint
from satclust.files.table import TEXT
from satclust.files.text import read_text

LISTS = ("ml", "cl", "sml", "scl")
KEYS = (*LISTS, "sml_proba", "scl_proba")


def read_pccc(
    path: Path, encoding: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Complaint]:
    """Read the hard pairs ``ml`` and ``cl``, and the soft pairs ``sml`` and ``scl``.

    Returns
    -------
    ends, must, weights, places
        For each link: its two points as text, whether it is a must-link, its weight or NaN,
        and its place in its list, counted from 1.
    error
        Makes an error that points at a link.
    """
    lists = _load(path, encoding)
    sizes = [len(lists[key]) for key in LISTS]
    keys = np.repeat(LISTS, sizes)
    places = np.concatenate([np.arange(1, size + 1) for size in sizes])

    def error(link: int, end: int, message: str) -> InputError:
        return InputError(f'{path}, "{keys[link]}", pair {places[link]}: {message}')

    pairs = [pair for key in LISTS for pair in lists[key]]
    for link, pair in enumerate(pairs):
        if not isinstance(pair, list) or len(pair) != 2:
            raise error(link, 0, f"{json.dumps(pair)} is not a pair. Write it like [0, 1].")
    ends = np.array([str(end) for pair in pairs for end in pair], dtype=TEXT).reshape(-1, 2)
    hard = np.full(sizes[0] + sizes[1], np.nan)
    weights = np.concatenate([hard, _weights(path, lists, "sml"), _weights(path, lists, "scl")])
    return ends, np.isin(keys, ("ml", "sml")), weights, places, error


def _load(path: Path, encoding: str | None) -> dict[str, list[Any]]:
    def once_each(items: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(items)) < len(items):
            raise InputError(f"{path} has the same key twice. Join the two lists.")
        return dict(items)

    try:
        content = json.loads(read_text(path, encoding)[0], object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: this is not valid JSON. {error.msg}.") from None
    remedy = f"Write an object of lists, with some of the keys {', '.join(KEYS)}."
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no JSON object. {remedy}")
    for key, value in content.items():
        if key not in KEYS or not isinstance(value, list | None):
            raise InputError(f'{path}: "{key}" is not a list of links or of weights. {remedy}')
    return {key: content.get(key) or [] for key in KEYS}


def _weights(path: Path, lists: dict[str, list[Any]], key: str) -> list[float]:
    weights = lists[f"{key}_proba"] or [1] * len(lists[key])
    if len(weights) != len(lists[key]):
        raise InputError(
            f'{path}: "{key}" has {len(lists[key])} pairs but "{key}_proba" has {len(weights)} '
            "weights. Give one for each pair."
        )
    for place, weight in enumerate(weights, start=1):
        if type(weight) not in (int, float) or not 0 < weight < math.inf:
            raise InputError(
                f'{path}, "{key}_proba", weight {place}: {json.dumps(weight)} is not a positive '
                "number. Correct it."
            )
    return weights
