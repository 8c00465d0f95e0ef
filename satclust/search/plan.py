"""Which methods run on a problem, and in what order."""

import copy
from collections.abc import Sequence

from satclust import thresholds
from satclust.costs.medoids import MedoidCost
from satclust.costs.weighted import term_cost
from satclust.errors import InputError
from satclust.expressions.node import Node
from satclust.measures.dense import Closeness
from satclust.measures.inertia import TotalInertia
from satclust.measures.silhouette import Silhouette
from satclust.methods.annealing import Annealing
from satclust.methods.assignment import AssignmentRelaxation
from satclust.methods.base import Method, Problem, run_methods
from satclust.methods.bisection import Bisection
from satclust.methods.carving import CutRelaxation
from satclust.methods.charges import AddAndDrop, SlopeScaling
from satclust.methods.construction import Greedy
from satclust.methods.cpsat import CpSat, usually_proves
from satclust.methods.deepening import Deepening
from satclust.methods.descent import SatDescent
from satclust.methods.difference import PairsOfPairs
from satclust.methods.each_count import EachCount
from satclust.methods.enumeration import AllLabellings, AllSolutions
from satclust.methods.exchange import Exchange
from satclust.methods.fewest import FewestClusters
from satclust.methods.incumbent import Incumbent
from satclust.methods.lloyd import InertiaAlone, Lloyd
from satclust.methods.maxsat import KeepAll, KeepMore, MaxSat
from satclust.methods.medians import MedianRelaxation
from satclust.methods.metis import MetisStart
from satclust.methods.most import MostClusters
from satclust.methods.neighbourhoods import LargeNeighbourhoods
from satclust.methods.radius import RadiusStart
from satclust.methods.relaxation import Relaxation, Relaxations, least
from satclust.methods.shares import EvenShares
from satclust.methods.signed import SignedRelaxation
from satclust.methods.staircase import DiameterSumFront, RatioFront
from satclust.methods.tightening import Emptying, Tightening
from satclust.rules.diameter import Diameter
from satclust.rules.penalty import Penalty
from satclust.rules.values import NoRepeats


def plan(problem: Problem) -> list[Method]:
    """The methods for a problem, in the order in which each round calls them."""
    deciding, own = problem.search.deciding, list(map(copy.copy, problem.search.methods))

    def those(*methods: Method) -> list[Method]:
        return [method for method in methods if method.applies(problem)]

    # These objectives are a sequence of feasibility questions, which the engine answers quickest.
    by_limits = those(
        FewestClusters(),
        Emptying(),
        MostClusters(),
        RatioFront(),
        DiameterSumFront(),
        PairsOfPairs(),
    )
    by_limits = by_limits or those(RadiusStart(), Bisection())
    if by_limits:
        # The working set knows nothing of checked rules that count, so annealing helps there.
        counted = problem.rules.checked.counting and isinstance(problem.objective, Diameter)
        helping = those(Annealing(Relaxations([], []))) if counted and deciding.automatic else []
        if helping:
            by_limits[-1].share = 0.4
        return those(*own) + by_limits + helping
    if deciding.cp_sat:
        require_linear(problem.objective)
        return those(*own, CpSat())
    # A solver that the user names is to do the proving, so enumeration then comes last.
    first, last = ([AllLabellings()], []) if deciding.automatic else ([], [AllLabellings()])
    if Lloyd().applies(problem):
        return those(*first, *own, Lloyd(), *last)
    if isinstance(problem.only_term()[1], Silhouette):
        return those(*first, *own, EachCount(), *last)
    relaxations = _relaxations(problem)
    quick, slow, annealing = relaxations.quick(), relaxations.slow(), Annealing(relaxations)
    solvers: list[Method] = [CpSat(), LargeNeighbourhoods()]
    if not usually_proves(problem):  # it then gains more on neighbourhoods than on the whole
        solvers.reverse()
    if isinstance(problem.objective, Penalty):
        # MaxSAT is quick on links and logic, and CP-SAT on sums.
        counting = problem.objective.everything.counting and deciding.automatic
        heuristics = [*quick, *slow, Greedy(), annealing, KeepMore()] if deciding.shortcuts else []
        solvers = solvers if counting else [MaxSat()]
        return those(KeepAll(), *first, *own, *heuristics, *solvers, *last)
    if problem.rules.lazy or not deciding.automatic:
        solvers = [SatDescent()]
    heuristics = [EachCount(), AddAndDrop(), *quick, Deepening(), Greedy(), SlopeScaling()]
    heuristics += [annealing, Tightening(), Exchange()]
    return those(*first, *own, *heuristics, *slow, *solvers, *last, AllSolutions())


def minimise(problem: Problem, incumbent: Incumbent) -> None:
    """Improve an incumbent that has labels, by the plan for its problem."""
    incumbent.prove(min(problem.objective.interval(problem.shape)[0], incumbent.value))
    incumbent.latest = incumbent.labels
    if problem.search.most == 1 and not problem.data.outliers:  # there are no other labels
        incumbent.prove(incumbent.value)
    if not incumbent.closed(problem.epsilon):
        run_methods(plan(problem), problem, incumbent, problem.goal)


def require_linear(node: Node) -> None:
    """Refuse, for CP-SAT, what has no linear form."""
    if not node.linear:
        raise InputError(
            f"{without_linear_form(node)} has no linear form, so backend='cp-sat' cannot take "
            "this model; use backend='auto'"
        )


def without_linear_form(node: Node) -> str:
    """The name of a measure in it that has none."""
    inner: Sequence[Node] = node.operands or getattr(node, "members", ())
    if not inner and (expression := getattr(node, "expression", None)) is not None:
        inner = [expression]
    return next((without_linear_form(each) for each in inner if not each.linear), node.name)


def _relaxations(problem: Problem) -> Relaxations:
    """A relaxation for each term that has one. Any other term is bounded by its interval."""
    search, query, parts = problem.search, problem.query, problem.parts
    relaxed: list[tuple[float, Relaxation]] = []
    rest = [float(parts.offset)]
    if parts.points:
        relaxed.append((1.0, AssignmentRelaxation(search, query, parts.points)))
    if parts.pairs and CutRelaxation.suits(search, query, parts.pairs):
        relaxed.append((1.0, CutRelaxation(search, query, parts.pairs)))
    elif parts.pairs and _needs_cycles(problem):
        relaxed.append((1.0, SignedRelaxation(search, query, parts.pairs)))
    elif parts.pairs:
        rest.append(least(problem, 1.0, parts.pairs))
    if (
        parts.pairs
        and not (parts.points or parts.others)
        and MetisStart.suits(search, query, parts.pairs)
    ):
        relaxed.append((1.0, MetisStart(search, query, parts.pairs)))
    for factor, term in parts.others:
        priced = term_cost(factor, term, problem.data)
        if priced and isinstance(priced[1], MedoidCost):
            relaxed.append((factor, MedianRelaxation(search, query, priced[1])))
        elif isinstance(term, TotalInertia) and factor > 0 and not problem.rules.adjacency:
            relaxed.append((factor, InertiaAlone(search, query, term)))
        elif isinstance(term, Closeness) and factor > 0:
            relaxed.append((factor, EvenShares(search, query, term)))
        else:
            rest.append(least(problem, factor, term))
    return Relaxations(relaxed, rest)


def _needs_cycles(problem: Problem) -> bool:
    """Whether the signed relaxation holds, and is needed. MaxSAT settles a few links at once."""
    pairs = problem.parts.pairs
    assert pairs is not None
    if isinstance(problem.objective, Penalty):
        return len(pairs.ends) > thresholds.FEW_SOFT_LINKS
    if problem.rules.counting and problem.parts.others:
        return False  # it sees neither, so its bound is weak and its labels are poor
    repels = pairs.any_pair or (pairs.joined > pairs.parted).any()
    if problem.rules.counting and not repels and not _keeps_apart(problem):
        return False  # with no sizes, everything would share one cluster
    return all(cost >= 0 for cost, _ in pairs.unlisted)


def _keeps_apart(problem: Problem) -> bool:
    repeats = any(isinstance(rule, NoRepeats) for rule in problem.rules)
    return repeats or len(problem.rules.fast.lower(1).splits) > 0
