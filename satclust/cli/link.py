"""``satclust link``: from scored pairs of records to a table of entities."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, note
from satclust.cli.dataset import Dataset, table_format
from satclust.cli.handing_out import Extras
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs
from satclust.cli.progress import activity
from satclust.cli.records import read_records, table_of_keys
from satclust.cli.session import Session, require_new
from satclust.cli.solve import conclude, search
from satclust.cli.weighing import negative_weight
from satclust.errors import InputError
from satclust.files import merging
from satclust.files.output import as_sheet, check_fits_sheet, write_beside
from satclust.files.rows import is_workbook
from satclust.files.scores import Listed, read_listed
from satclust.files.table import listing
from satclust.native import shared


class Linking(NamedTuple):
    """The options that only this command has."""

    records: tuple[Path, ...]
    threshold: float | None
    unlisted: float
    against: float | None
    merged: Path | None
    keep: tuple[str, ...]
    state: Path | None


def run(options: Options, own: Linking) -> Exit:
    """`options.points` is the first file of records, or else that of the scores."""
    check_outputs(options, own.merged, own.state, protected=own.records)
    if not np.isfinite([own.threshold or 0, own.against or 1]).all():
        raise InputError("--threshold and --against take finite numbers.")
    if own.state:
        require_new(own.state)
    merges = own.merged or (own.records and options.output and is_workbook(options.output))
    if own.keep and not (merges and own.records):
        raise InputError("--keep says how --records are merged. Give those, and --merged FILE.")
    dataset, keys, pairs, scores = _read(options, own)
    rules = dict.fromkeys(keys, "best") | merging.read_rules(
        dataset.table, own.keep, options.decimal
    )
    job = Job.read(options, dataset)
    if job.objective:
        raise InputError("link has its own objective. Remove the one in --spec.")
    with activity("Weighing the scores"):
        seconds = None if job.seconds == np.inf else job.seconds / 4
        weight = own.against or negative_weight(job.model, pairs, scores, seconds, options.seed)
    scores = np.where(scores < 0, weight * scores, scores)
    objective = sc.MinimizeDisagreement(dataset.names(pairs), scores, unlisted=own.unlisted)
    job = replace(job, objective=objective)
    result, interrupted = search(job, objective)
    extras = Extras(facts={"against": weight})
    if weight != 1 and own.against is None:
        extras.sentences.append(
            f"Scores below the threshold count {weight:g} times their size, going by how many just "
            "above it --one-per refutes. --against 1 counts them in full."
        )
    if result.labels is not None and merges:
        inside = shared(result.labels, pairs)
        backing = np.repeat(scores[inside] - own.unlisted, 2)
        merit = np.bincount(pairs[inside].ravel(), backing, len(result.labels))
        _merge(job, own, rules, result.labels, merit, extras)
    if result.labels is not None and own.state:
        limit = job.effort["time_limit"]
        live = sc.IncrementalClustering(job.model, result, objective, time_limit=limit)
        Session(live, dataset.table, [*options.inputs, *own.records]).save(own.state)
        extras.written.append(own.state)
    return conclude(job, result, interrupted, extras)


def _read(options: Options, own: Linking) -> tuple[Dataset, list[int], np.ndarray, np.ndarray]:
    """The records, their key's columns, and each pair once with its score less the threshold."""
    assert options.scores is not None
    with activity(f"Reading {options.scores}"):
        table, ids, keys = read_records(own.records, options) if own.records else (None, None, [])
        listed = read_listed(
            options.scores,
            ids,
            columns=options.columns,
            header=options.header,
            decimal=options.decimal,
            **table_format(options),
        )
        pairs, scores = _each_once(listed)
    note(*listed.table.notes, *(table.notes if table else ()))
    log_odds = listed.heading == "match_weight"  # as splink writes it, with even odds at 0
    doubtful = log_odds and not options.columns and "match_probability" in listed.table.header
    if own.threshold and doubtful:
        raise InputError(
            "--threshold may be meant for match_weight or for match_probability. Say which with "
            "--columns, as in --columns unique_id_l,unique_id_r,match_probability."
        )
    if own.threshold is None and scores.min(initial=0) >= 0 and not (own.unlisted or log_odds):
        raise InputError(
            f"No score in {options.scores} is below 0, so nothing speaks against a merger. Give "
            "--threshold, such as 0.5 for probabilities, or --unlisted -1 for a list of matches."
        )
    table = table or table_of_keys(listed)
    if any(path and is_workbook(path) for path in (options.output, own.merged)):
        check_fits_sheet(table)
    data = sc.Data(len(listed.ids), ids=listed.ids)
    description = f"{data.n:,} records, and {len(pairs):,} scored pairs from {options.scores}."
    dataset = Dataset(table, data, listed.ids, description, decimal=options.decimal)
    return dataset, keys or list(range(len(table.header))), pairs, scores - (own.threshold or 0)


def _each_once(listed: Listed) -> tuple[np.ndarray, np.ndarray]:
    """A pair that is listed again, as in both directions, gets its mean. Self-matches go."""
    low, high = np.sort(listed.pairs).T
    keys, pair = np.unique((low * len(listed.ids) + high)[low != high], return_inverse=True)
    scores = np.bincount(pair, listed.numbers[low != high]) / np.bincount(pair)
    return np.column_stack(np.divmod(keys, len(listed.ids))), scores


def _merge(
    job: Job,
    own: Linking,
    rules: dict[int, str],
    labels: np.ndarray,
    merit: np.ndarray,
    extras: Extras,
) -> None:
    """Write a record for each entity. An outlier is one of its own, with the label -1."""
    table, ids = job.dataset.table, job.dataset.ids or []
    alone = np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)
    _, first, entities = np.unique(alone, return_index=True, return_inverse=True)
    records = merging.merged(table, entities, merit, rules, job.options.decimal)
    added = {
        "cluster_ids": np.array(merging.joined_by_entity(ids, entities), object),
        "cluster_size": np.bincount(entities),
        "cluster": labels[first],
    }
    if own.merged:
        write_beside(records, added, own.merged)
        extras.written.append(own.merged)
    extras.sheets["merged"] = as_sheet(records, added)
    lines = [f"Merged into {len(records):,} records, which have:"]
    for rule in dict.fromkeys(rules.values()):
        names = listing([table.names[at] for at in rules if rules[at] == rule])
        lines.append(f"  in {names}: {merging.RULES[rule]}")
    if len(rules) < len(table.header):
        lines.append(f"  in any other column: {merging.RULES[merging.DEFAULT_RULE]}")
    extras.sentences.extend(lines)
