"""``satclust check``."""

from dataclasses import replace

from satclust.cli.console import Exit, itemise, show
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.summary import cluster_table, goal_list
from satclust.cluster_stats import measure_clusters
from satclust.result import VALID


def run(options: Options) -> Exit:
    """Test labels against the definition of each constraint."""
    job = Job.read(replace(options, labels=options.labels or options.points), dated=False)
    assert job.labelled is not None
    labels = job.labels(job.labelled)
    violations = job.model.violations(labels)
    hard, soft = ([each for each in violations if each.hard == kind] for kind in (True, False))
    penalty = sum(each.weight for each in soft)
    clusters = measure_clusters(job.model, labels, job.objective)
    paragraphs = [
        job.dataset.description,
        itemise("Invalid: the labels break hard constraints.", hard, most=50) or VALID,
        itemise(f"They break soft constraints of weight {penalty:.7g}:", soft),
        goal_list(job, labels),
        cluster_table(clusters),
    ]
    facts = {
        "status": "invalid" if hard else "valid",
        "penalty": penalty,
        "violations": [
            {
                "message": str(each),
                "points": [job.model.data.name(row) for row in each.rows],
                "hard": each.hard,
            }
            for each in violations
        ],
        "clusters": [cluster.facts() for cluster in clusters],
    }
    show(paragraphs, facts, options.json)
    return Exit.FAILED if hard else Exit.OK
