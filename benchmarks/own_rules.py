"""What a user's rule costs, beside the same model without it."""

import numpy as np

import satclust as sc
from benchmarks.common import load, median_time, table, warm_up
from examples.new_constraint import Implies


class NoSingletons(sc.Constraint):
    """A lazy rule that reads every label."""

    symmetric = True

    def violations(self, data, labels):
        return [
            sc.Violation(self, (row,)) for row in np.flatnonzero(np.bincount(labels)[labels] == 1)
        ]

    def refine(self, enc, labels):
        enc.limit_size(np.ones(enc.data.n), 2, np.inf)


def row(job, model, objective, rule):
    (free, before), (ruled, after) = (
        median_time(lambda each=each: each.solve(objective))
        for each in (model, model.with_constraints(rule))
    )
    return [
        job,
        f"{free.value:.6g}",
        before,
        f"{ruled.value:.6g}, {ruled.status.value}",
        after,
        after / before,
    ]


def run():
    warm_up()
    rng, rows = np.random.default_rng(0), []
    waves = sc.Model(load("waveform21")[0], 3)
    for objective in sc.MinimizeInertia(), sc.MinimizeDiameter():
        for kind, rule in ("raw clause", Implies(0, 1, 0, 1)), ("lazy rule", NoSingletons()):
            rows.append(
                row(
                    f"waveform21, {objective.quantity}: a {kind} that holds", waves, objective, rule
                )
            )
    x = np.repeat(rng.random((2_000, 2)) * 900, 3, axis=0) + rng.normal(size=(6_000, 2)) * 0.3
    records = sc.Model(x, None, [sc.MaxDiameter(1.5)])
    for effect, rule in ("holds", Implies(0, 1, 3, 4)), ("costs a cluster", Implies(0, 1, 30, 60)):
        rows.append(
            row(
                f"6,000 records, fewest clusters: a raw clause that {effect}",
                records,
                sc.MinimizeClusters(),
                rule,
            )
        )
    return f"""## Users' own rules

Medians of three runs, without the rule and with it. The time that a rule's own `violations` takes is included.

{table(["Job", "Without", "s", "With", "s", "Ratio"], rows)}"""
