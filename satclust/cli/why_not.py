"""``satclust why-not``."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import satclust as sc
from satclust.cli.console import Exit, show
from satclust.cli.handing_out import write_labels
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs, write_picture
from satclust.cli.progress import activity
from satclust.cli.summary import conflict_facts
from satclust.cli.text.reader import read_condition
from satclust.cli.text.syntax import Syntax
from satclust.errors import InputError
from satclust.objectives.balance import EvenSizes


class Question(NamedTuple):
    """The wishes, which are to be granted all at once."""

    joined: tuple[tuple[str, str], ...]
    parted: tuple[tuple[str, str], ...]
    placed: tuple[tuple[str, str], ...]
    ask: tuple[str, ...]

    def wishes(self, job: Job) -> list[sc.Constraint]:
        dataset = job.dataset

        def point(name: str) -> object:
            return dataset.find_point(name, dataset.index_base)

        return [
            *(sc.MustLink(*map(point, pair)) for pair in self.joined),
            *(sc.CannotLink(*map(point, pair)) for pair in self.parted),
            *(sc.InCluster(point(name), dataset.find_cluster(x)) for name, x in self.placed),
            *(read_condition(Syntax(text, "--ask"), dataset) for text in self.ask),
        ]


def run(options: Options, question: Question) -> Exit:
    """Answer, and write the labels that grant the wish if there are any."""
    if not any(question):
        raise InputError("Ask something: --with A B, --without A B, --in A CLUSTER or --ask TEXT.")
    options = replace(options, result=options.result or options.points)
    check_outputs(options)
    job = Job.read(options)
    assert options.result is not None
    labels, wishes = job.read_labels(options.result), question.wishes(job)
    if broken := next((each for each in job.model.violations(labels) if each.hard), None):
        raise InputError(
            f"The labels in {options.result} break a rule: {broken}. Give the options that made "
            "them, or see all that they break with satclust check."
        )
    objective = job.natural_objective() if job.objective or options.clusters else None
    settings = {"time_limit": job.solving["time_limit"], "random_state": options.seed}
    with activity("Looking for the fewest moves"):
        answer, even = keeping_sizes(job.model, wishes, labels, objective, **settings)
    paragraphs = [str(answer)]
    if answer.labels is not None and options.output:
        write_labels(job, answer.labels, options.output, objective)
        paragraphs.append(f"Wrote those labels to {options.output}.")
    if answer.labels is not None and options.plot:
        write_picture(options.plot, sc.plots.clusters, job.model, answer.labels)
    status = "infeasible" if answer.conflict else "unknown" if answer.labels is None else "feasible"
    facts = {
        "status": status,
        "explanation": str(answer),
        "moved": answer.moved,
        "minimal": answer.minimal,
        "sizes_kept": even,
        "worse": list(map(str, answer.worse)),
        "conflict": conflict_facts(answer.conflict),
        "labels": None if answer.labels is None else answer.labels.tolist(),
    }
    show(paragraphs, facts, options.json)
    return {"feasible": Exit.OK, "infeasible": Exit.INFEASIBLE, "unknown": Exit.UNKNOWN}[status]


def keeping_sizes(
    model: sc.Model, wishes: Any, labels: Any, objective: sc.Objective | None, **settings: Any
) -> tuple[sc.WhyNot, bool]:
    """The answer, and whether it keeps the sizes: it does if they are a goal, and it can."""
    if objective and any(isinstance(goal, EvenSizes) for goal in objective.leaves()):
        sizes = np.unique(labels[labels >= 0], return_counts=True)[1]
        even = model.with_constraints(sc.ClusterSize(int(sizes.min()), int(sizes.max())))
        answer = even.why_not(wishes, labels, objective, **settings)
        if answer.labels is not None:
            lead = "With the sizes kept as even as they are, the" if answer.moved else "The"
            return replace(answer, explanation=lead + answer.explanation.removeprefix("The")), True
    return model.why_not(wishes, labels, objective, **settings), False
