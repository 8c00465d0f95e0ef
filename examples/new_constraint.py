"""Two constraint types of your own: one stated up front, one stated lazily."""

from dataclasses import dataclass

import numpy as np

import satclust as sc


@dataclass(frozen=True)
class Implies(sc.Constraint):
    """If a is with b, then c is with d."""

    a: object
    b: object
    c: object
    d: object
    symmetric = True

    def rows(self, data):
        return [data.row(point) for point in (self.a, self.b, self.c, self.d)]

    def violations(self, data, labels):
        a, b, c, d = self.rows(data)
        if labels[a] == labels[b] != -1 and not labels[c] == labels[d] != -1:
            yield sc.Violation(self, (a, b, c, d), "the first two are together, the last two not")

    def encode(self, enc):
        a, b, c, d = self.rows(enc.data)
        enc.add_clause([-enc.same(a, b), enc.same(c, d)])


@dataclass(frozen=True)
class NoLoners(sc.Constraint):
    """Every point has a cluster-mate within `radius`."""

    radius: float
    symmetric = True

    def neighbours(self, data, row):
        distances = data.space().block(np.array([row]), np.arange(data.n))[0]
        return [other for other in np.flatnonzero(distances <= self.radius) if other != row]

    def violations(self, data, labels):
        for row in np.flatnonzero(labels >= 0):  # outliers are excused
            if labels[row] not in labels[self.neighbours(data, row)]:
                yield sc.Violation(self, (row,), f"{data.name(row)!r} has no mate nearby")

    def refine(self, enc, labels):
        for violation in self.violations(enc.data, labels):
            (row,) = violation.rows
            mates = [enc.same(row, other) for other in self.neighbours(enc.data, row)]
            enc.add_clause([*mates, -enc.same(row, row)])


if __name__ == "__main__":
    from sklearn.datasets import load_iris

    sc.testing.check_constraint(Implies(0, 1, 2, 3), 4)
    sc.testing.check_constraint(NoLoners(1.5), [0, 1, 2, 5, 6])

    model = sc.Model(load_iris().data, 3, [Implies(0, 1, 50, 149), NoLoners(0.75)])
    print(model.solve(sc.MinimizeDiameter()))
    print(model.with_constraints(sc.MustLink(0, 1), sc.CannotLink(50, 149)).solve())
