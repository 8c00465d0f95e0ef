"""Have several SAT solvers, one of them your own, confirm an optimum; then check its proof."""

from pysat.solvers import Glucose3
from sklearn.datasets import load_iris

import satclust as sc


class Glucose(sc.Backend):
    def solve(self, cnf):
        with Glucose3(bootstrap_with=cnf.clauses) as solver:
            return solver.get_model() if solver.solve() else None


sc.testing.check_backend(Glucose())

model = sc.Model(load_iris().data[50:], 2, [sc.CannotLink(0, 99), sc.MustLink(0, 1)])
print(model.cross_check(sc.MinimizeDiameter(), ["2sat", "cadical195", Glucose()]))
print(sc.verify(model, model.solve(sc.MinimizeDiameter())))
