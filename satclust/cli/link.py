"""``satclust link``: from scored pairs of records to a table of entities."""

from dataclasses import replace

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, warn
from satclust.cli.dataset import Dataset, table_format
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs
from satclust.cli.progress import activity
from satclust.cli.solve import conclude, search
from satclust.errors import InputError
from satclust.files.ids import read_ids
from satclust.files.key_columns import is_source
from satclust.files.scores import Listed, joined_key, read_listed
from satclust.files.table import TEXT, Table, id_table, read_table


def run(options: Options, threshold: float | None, unlisted: float) -> Exit:
    """`options.points` is the file of records, or else that of the scores."""
    assert options.scores is not None
    check_outputs(options)
    with activity(f"Reading {options.scores}"):
        table, ids = _records(options) if options.points != options.scores else (None, None)
        listed = read_listed(
            options.scores,
            ids,
            columns=options.columns,
            header=options.header,
            decimal=options.decimal,
            **table_format(options),
        )
        pairs, scores = _each_once(listed)
    for note in (*listed.table.notes, *(table.notes if table else ())):
        warn(note, "Note: ")
    log_odds = listed.heading == "match_weight"  # as splink writes it, with even odds at 0
    if (
        log_odds
        and threshold
        and not options.columns
        and "match_probability" in listed.table.header
    ):
        raise InputError(
            "--threshold may be meant for match_weight or for match_probability. Say which with "
            "--columns, as in --columns unique_id_l,unique_id_r,match_probability."
        )
    if threshold is None and scores.min(initial=0) >= 0 and not (unlisted or log_odds):
        raise InputError(
            f"No score in {options.scores} is below 0, so nothing speaks against a merger. Give "
            "--threshold, such as 0.5 for probabilities, or --unlisted -1 for a list of matches."
        )
    data = sc.Data(len(listed.ids), ids=listed.ids)
    description = f"{data.n:,} records, and {len(pairs):,} scored pairs from {options.scores}."
    dataset = Dataset(table or _table_of_keys(listed), data, listed.ids, description)
    job = Job.read(options, dataset)
    if job.objective:
        raise InputError("link has its own objective. Remove the one in --spec.")
    objective = sc.MinimizeDisagreement(
        dataset.names(pairs), scores - (threshold or 0), unlisted=unlisted
    )
    job = replace(job, objective=objective)
    return conclude(job, *search(job, objective))


def _records(options: Options) -> tuple[Table, list[str]]:
    """The records and their names. Ids that repeat in other sources are named with the source."""
    table = read_table(options.points, encoding=options.encoding).with_header()
    usual = [heading for heading in table.header if heading.casefold() in ("id", "unique_id")]
    if options.id is None and len(usual) != 1:
        raise InputError(f"Say which column of {options.points} the scores refer to, with --id.")
    column = table.column(options.id or usual[0], "--id")
    sources = [at for at, heading in enumerate(table.header) if is_source(heading) and at != column]
    names = table.texts(column)
    if len(sources) != 1 or len(set(names)) == len(names) or "" in names:
        return table, read_ids(table, column)
    cells = table.cells.copy()
    cells[:, column] = list(map(joined_key, table.texts(sources[0]), names))
    return table, read_ids(replace(table, cells=cells), column)


def _table_of_keys(listed: Listed) -> Table:
    table = id_table(listed.table.path, "id", listed.ids)
    if listed.sources is None:
        return table
    cells = np.array(listed.sources, dtype=TEXT)
    return replace(table, cells=cells, positions=(1, 2), header=("source", "id"))


def _each_once(listed: Listed) -> tuple[np.ndarray, np.ndarray]:
    """A pair that is listed again, as in both directions, gets its mean. Self-matches go."""
    low, high = np.sort(listed.pairs).T
    keys, pair = np.unique((low * len(listed.ids) + high)[low != high], return_inverse=True)
    scores = np.bincount(pair, listed.numbers[low != high]) / np.bincount(pair)
    return np.column_stack(np.divmod(keys, len(listed.ids))), scores
