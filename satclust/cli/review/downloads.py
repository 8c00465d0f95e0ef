"""The plan as it is shown, as a file. That of a draft lists what it breaks."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import satclust as sc
from satclust.cli.review.checks import LISTED, Checks
from satclust.cli.review.view import View
from satclust.files.output import write_beside
from satclust.report.handout import SUMMARY, Handout, violation_in_words
from satclust.result import VALID
from satclust.tabulation.tables import in_figures

KINDS = {
    "clusters.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "clusters.html": "text/html",
    "clusters.csv": "text/csv",
}


def download(view: View, checks: Checks, name: str) -> bytes:
    """One of the `KINDS`."""
    checked, objective = checks.of(view.labels), view.live.objective
    model, labels = view.model_with(view.rules), checked.labels
    lines = [VALID]
    if not checked.valid:
        lines = ["Draft: these labels break rules.", *(f"  {each}" for each in checked.broken)]
    lines += [f"{goal.quantity}: {in_figures(value)}" for goal, value in checked.goals]
    if name.endswith(".html"):
        status = sc.Status.FEASIBLE if checked.valid else sc.Status.UNKNOWN
        broken = [
            each.constraint for each in model.violations(labels) if each.constraint is not None
        ]
        stats, once = sc.Stats("", 0, 0, 0, 0, False), list(dict.fromkeys(broken))
        result = sc.Result(status, stats, labels, broken=once, objective=objective)
        return sc.report.page(
            model, result, names=view.full_names, summary="\n".join(lines)
        ).encode()
    added = {"cluster": view.data.named_labels(labels)}
    if not checked.valid:
        added = {"cluster_breaks": _breaks(view, checks)} | added
    sheets = Handout(model, labels, objective, view.full_names).sheets()
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        write_beside(view.dataset.table, added, path, sheets | {SUMMARY: ([x] for x in lines)})
        return path.read_bytes()


def _breaks(view: View, checks: Checks) -> np.ndarray:
    """For each row, the broken rules that name it. Any other stands beside the draft's moves."""
    found: dict[int, list[str]] = {}
    for each in checks.statement.hard_violations(view.labels):
        for row in each.rows if 0 < len(each.rows) <= LISTED else view.session.draft:
            found.setdefault(row, []).append(violation_in_words(each, view.data))
    return np.array(["; ".join(found.get(row, ())[:LISTED]) for row in range(view.data.n)], object)
