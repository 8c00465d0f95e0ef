"""``satclust demo``: the main job on Fisher's iris flowers, which come with scikit-learn."""

import csv
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import satclust as sc
from satclust.cli.console import Exit, itemise, show
from satclust.cli.handing_out import Extras, write_files
from satclust.cli.job import Job
from satclust.cli.options import Options
from satclust.cli.outputs import check_outputs
from satclust.cli.progress import activity
from satclust.cli.summary import cluster_table, repair_list
from satclust.cluster_stats import measure_clusters

INTRODUCTION = "150 iris flowers, measured in centimetres. Make 3 clusters, as narrow as possible:"
MEASURED = ("sepal length", "sepal width", "petal length", "petal width")
MUST = (("versicolor-7", "versicolor-30"), ("virginica-9", "virginica-23"))
CANNOT = (("versicolor-1", "virginica-14"), ("versicolor-19", "virginica-49"))
MISTAKE = sc.MustLink("versicolor-1", "virginica-20"), sc.MustLink("virginica-20", "virginica-14")


def run(output: Path | None, plot: Path | None, report: Path | None) -> Exit:
    """Solve a feasible model, then an infeasible one. The files describe the first."""
    with TemporaryDirectory() as folder:
        options = Options(
            Path(folder, "iris.csv"), output=output, plot=plot, report=report, delimiter=","
        )
        check_outputs(options)
        job = _read_job(options)
    with activity("Solving"):
        result = job.model.solve(sc.MinimizeDiameter())
        mistaken = job.model.with_constraints(*MISTAKE)
        refusal, repairs = mistaken.solve(), mistaken.repairs()
        written = write_files(job, result, [], Extras())
    paragraphs = [
        itemise(INTRODUCTION, [each.describe(job.model.data) for each in job.model.constraints]),
        result.headline,
        cluster_table(measure_clusters(job.model, result.labels)),
        itemise("Now add two more:", [each.describe(job.model.data) for each in MISTAKE]),
        str(refusal),
        repair_list(repairs),
        f"Wrote {', '.join(map(str, written))}." if written else "",
        "On your own table: satclust solve points.csv -k 3 --constraints links.csv -o labels.csv",
    ]
    show(paragraphs, {}, as_json=False)
    return Exit.OK


def _read_job(options: Options) -> Job:
    """Save the flowers as a user's file, and read it as `solve` would."""
    package: Any = find_spec("sklearn")  # importing it would take longer than all the rest
    source = Path(package.origin).parent / "datasets" / "data" / "iris.csv"
    (_, _, *species), *flowers = csv.reader(source.read_text().splitlines())
    with options.points.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["flower", *(f"{part} (cm)" for part in MEASURED)])
        for row, (*sizes, kind) in enumerate(flowers):
            writer.writerow([f"{species[int(kind)]}-{row % 50 + 1}", *sizes])
    job = Job.read(
        replace(options, id="flower", clusters=3, must_link=MUST, cannot_link=CANNOT, min_size=40)
    )
    description = "Fisher's 150 iris flowers, measured in centimetres."
    return replace(job, dataset=replace(job.dataset, description=description))
