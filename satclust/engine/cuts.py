"""The cuts that lazy rules have made, which later formulas start with."""

from satclust.errors import SolverError
from satclust.native import Ints
from satclust.rules.base import Rule, Rules
from satclust.rules.clauses import no_good
from satclust.rules.formula import Formula, Guarded


class CutPool(dict[tuple[Rule, int], Rules]):
    """The cuts, by rule and number of colours."""

    def learn(self, formula: Formula, broken: list[Guarded], labels: Ints) -> bool:
        """Have the `broken` rules of a formula cut these labels off. False if none can."""
        found = [(self._note(formula, rule, labels), unless) for rule, unless in broken]
        for cuts, unless in found:
            formula.state(cuts, unless)
        return any(len(cuts) for cuts, _ in found)

    def note(self, formula: Formula, rules: list[Rule], labels: Ints) -> bool:
        """Keep for later formulas the cuts of those rules that `labels` breaks."""
        broken = [rule for rule in rules if rule.broken(labels) is not None]
        return sum(len(self._note(formula, rule, labels)) for rule in broken) > 0

    def _note(self, formula: Formula, rule: Rule, labels: Ints) -> Rules:
        cuts = rule.cuts(labels, formula.k)
        if not len(cuts) and rule.approximate and formula.whole:
            cuts = no_good(rule, labels)
        if len(cuts):
            self[rule, formula.k] = self.get((rule, formula.k), Rules()) + cuts
        return cuts


def stuck() -> SolverError:
    """The error for labels that satisfy every clause of a rule, and yet break it."""
    return SolverError(
        "a constraint's clauses allow labels that violate it, and refine does not rule them out; "
        "test it with satclust.testing.check_constraint"
    )
