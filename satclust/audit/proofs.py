"""Proofs for other people's checkers: DIMACS formulas, each with a DRAT refutation."""

import re
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from satclust import clock
from satclust.audit.verify import Verifier, checking
from satclust.errors import InputError, SolverError
from satclust.exact.pysat import refutation
from satclust.files.atomic import replacing
from satclust.result import Result, Status

_OURS = re.compile(r"proof-\d+\.(cnf|drat)")
_NOTE = """\
{result}

That is so if each of these formulas is unsatisfiable. Check each with a DRAT checker, as in
    drat-trim proof-1.cnf proof-1.drat

{claims}

A formula has a variable for each point and cluster, and states the constraints pair by pair. Where
clusters are interchangeable, it also asks that they be numbered in order of first appearance. The
checker confirms that the formula has no solution; that it says what the model says is satclust's
part, and that the labels are valid is what `satclust check` confirms.
"""


class Proof(NamedTuple):
    """A DIMACS file, a DRAT file that refutes it, and what that shows."""

    formula: Path
    proof: Path
    claim: str


def export_proof(
    model: Any, result: Result, folder: str | PathLike[str], *, time_limit: float | None = 60
) -> list[Proof]:
    """Write the proof of an `INFEASIBLE` result, or of the optimum of a threshold objective.

    The folder gets proof-1.cnf, proof-1.drat and so on, in place of those of any earlier proof,
    and proof.txt, which says what each shows. A value that nothing can beat needs no formula.

    Raises
    ------
    InputError
        If the result proves nothing, is not of this model, or rests on more than SAT.
    TimeoutError
        If time runs out, in which case nothing is written. SAT is slow to count.
    """
    if not isinstance(result, Result) or result.status not in (Status.INFEASIBLE, Status.OPTIMAL):
        raise InputError(f"only an INFEASIBLE or OPTIMAL result has a proof, not {result!r}")
    if result.objective and result.value is not None and not _by_thresholds(model, result):
        raise InputError(f"the optimum of {result.objective!r} is not proved by SAT")
    try:
        with checking(model, result, time_limit) as verifier:
            texts = _refutations(verifier)
    except clock.OutOfTime:
        raise TimeoutError(f"no proof within time_limit={time_limit}") from None
    Path(folder).mkdir(parents=True, exist_ok=True)
    files, proofs = dict[Path, str](), list[Proof]()
    for number, (claim, formula, proof) in enumerate(texts, 1):
        stem = Path(folder, f"proof-{number}")
        proofs.append(Proof(stem.with_suffix(".cnf"), stem.with_suffix(".drat"), claim))
        files |= {proofs[-1].formula: formula, proofs[-1].proof: proof}
    claims = "\n".join(f"{each.formula.name}: {each.claim}" for each in proofs)
    note = _NOTE.format(result=result, claims=claims or "None is needed: no value could be better.")
    for path, text in (files | {Path(folder, "proof.txt"): note}).items():
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")
    for path in Path(folder).iterdir():
        if _OURS.fullmatch(path.name) and path not in files:
            path.unlink()
    return proofs


def _by_thresholds(model: Any, result: Result) -> bool:
    assert result.objective is not None and result.value is not None
    return result.objective.beating(model.data, result.value) is not None


def _refutations(verifier: Verifier) -> list[tuple[str, str, str]]:
    for claim, test in verifier.claims():
        if fault := test():
            raise InputError(f"the result is not one of this model: {claim!r} fails, as {fault}")
    found = []
    for obligation in verifier.refuted:
        formula = obligation.formula(verifier.statement.data, verifier.search.cuts)
        formula.limit_penalty()
        if (proof := refutation(formula.cnf)) is None:
            raise SolverError(f"two solvers disagree on whether {obligation.claim}")
        found.append((obligation.claim, formula.cnf.to_dimacs(), proof))
    return found
