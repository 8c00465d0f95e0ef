"""The sizes and budgets that decide which method runs, and for how long, each with its reason.

Work is counted in steps, or in the nanoseconds that steps are expected to take, and never read
from a clock. So results repeat. The constants of a single compiled loop stand beside that loop.
"""

from typing import NamedTuple

# Memory

#: Cells in a table by group and cluster, which takes 160 MB.
TABLE_CELLS = 20_000_000
#: Points up to which `MaximizeDiversity` keeps all distances, which takes 576 MB.
DENSE_POINTS = 12_000
#: Points up to which the medoid methods keep all distances, which takes 128 MB.
TABULATED_MEDOIDS = 4_000
#: Points whose silhouette is measured, in about 0.2 s. More are sampled.
SILHOUETTE_POINTS = 5_000

# What annealing follows exactly

#: Columns of inertia. With more, a table of distances to fixed centres is quicker.
TRACKED_COLUMNS = 64
#: Points, for diameters. A move scans two clusters in a table of all distances.
TRACKED_DIAMETERS = 3_000
#: Points in a cluster, for medoids. A move scans two clusters, so larger ones get a table.
TRACKED_MEDOIDS = 150
#: Pairs for each group, from which a table of partial sums is quicker than lists of pairs.
CROWDED_PAIRS = 8

# Exact methods

#: Groups up to which every labelling is tried, which proves any objective. Ten have 115,975
#: partitions.
ENUMERATED_GROUPS = 10
#: Labellings of so few groups that are tried in batches, in about a second.
ENUMERATED_IN_BATCHES = 2_000_000
#: Labellings that are tried one at a time, or before any other method.
ENUMERATED_SINGLY = 120_000
#: Labellings of more groups, whose tables of subsets take longer to fill.
ENUMERATED_OTHERWISE = 20_000
#: Points times clusters up to which SAT decides counting sooner than annealing or CP-SAT can start.
TINY_CELLS = 60
#: Points times clusters for CP-SAT at level 1. It takes about a second to load and presolve those.
CP_SAT_CELLS = 10_000
#: The same where pairs or clusters are compared. Their linear relaxation is too weak for more.
WEAK_RELAXATION_CELLS = 600
#: Clauses and terms in a formula for CP-SAT, for each of those cells.
CP_SAT_TERMS = 40
#: CP-SAT's deterministic seconds at level 1, each of which takes 2 to 4 real ones: with a strong
#: relaxation, and otherwise.
CP_SAT_SECONDS = 1.0, 0.1
#: A relative gap from which CP-SAT, having just halved it, is likely to close it.
NEARLY_PROVED = 0.1
#: The values of one integer. On more, as rounded numbers give, CP-SAT proves little and stops late.
CP_SAT_DOMAIN = 2**36
#: Clauses and terms for neighbourhoods at level 1, which take about 30 ms each to presolve.
NEIGHBOURHOOD_TERMS = 30_000
#: Soft links that MaxSAT settles at once, with no need of a bound from cycles.
FEW_SOFT_LINKS = 40
#: Rows of checked rules, up to which SAT decides them apart from the other points.
FEW_RULED_ROWS = 300
#: Clusters from which tables by group and cluster are avoided where a guess will do.
MANY_CLUSTERS = 64

# Annealing

#: Kinds of size limit past which it replaces multipliers, whose rounds then take seconds each.
MULTIPLIER_KINDS = 16
#: Groups in a cluster, from which flat measures and disjunctions get smooth stand-ins.
SMOOTHED_SIZE = 20
#: Groups in a region, from which they are merged in blocks. Smaller regions are recombined.
LARGE_REGION = 250
#: The same for a cluster under a sum over pairs, and the pairs up to which that is quick.
LARGE_PART, COARSENED_PAIRS = 60, 2_000_000
#: Points from which METIS gives a better start than brief annealing; and pairs up to which a call,
#: which cannot be interrupted, takes under a second.
METIS_POINTS, METIS_PAIRS = 1_000, 1_000_000
#: Times the median weight, from which a pair is merged in any case: no single move parts it.
HEAVY_PAIR = 8
#: Groups times clusters up to which greedy insertion tries each group in each, in about 0.3 s.
GREEDY_TRIALS = 2_000_000
#: Nanoseconds of work from which two runs are worth a thread each.
THREADED_WORK = 2e7
#: Its nanoseconds at level 1: for each point, and in all.
ANNEALING_WORK = 6e5, 6e8
#: The same when it repairs labels that break a rule.
REPAIR_WORK = 3e5, 3e9
#: Points from which there is time for one run at each level, and only a gain of 0.1% counts.
LARGE_SUM = 5_000
#: The relative gap that is not worth another level on so many points.
LARGE_SUM_GAP = 2e-3
#: Evaluations of an objective that has only a value, for which the search goes on from new starts.
EVALUATIONS = 150_000


class Stopping(NamedTuple):
    """When a search that has not closed its gap ends before the time limit.

    Attributes
    ----------
    patience
        The level of effort, for each second of the time limit, from which it may end.
    gain, closing
        It then ends after two levels that have neither lowered the value by the part `gain` of
        itself, nor the gap by the part `closing`.
    near, enough
        A relative gap within `near` is always worth waiting for, and one within `enough` never.
    scale
        The gain is a part of this where the value is smaller.
    first
        The first level.
    settles
        Whether its gains shrink steadily. Under the default time limit it then also ends after one
        long level of little gain, and under a given limit it goes on for longer on few points.
    provable
        False if there is no bound to wait for. Any time limit then counts as the default one.
    """

    patience: float
    gain: float = 0.0
    closing: float = 0.1
    near: float = 0.0
    enough: float = 0.0
    scale: float = 0.0
    first: float = 1.0
    settles: bool = False
    provable: bool = True


#: The most seconds under `time_limit="auto"`.
DEFAULT_SECONDS = 60
#: The last level for a sum that only gives a start, under that limit.
GUIDE_LEVEL = 30
#: A level that takes annealing so many nanoseconds is long, and a gain of this part is little.
LONG_LEVEL, LITTLE_GAIN = 1.5e9, 5e-3


#: A bisection often closes a small gap with one more test, after a long silence.
BISECTION = Stopping(patience=1, near=0.01, first=1.5)
#: The bound on a sum seldom meets the value, so the search ends once the value has settled.
SUMS = Stopping(patience=1 / 20, gain=1e-7, closing=0.5, enough=1e-4, settles=True)
#: The least gain for a sum of distances, whose last digits change with every run.
DISTANCE_GAIN = 3e-4
#: The penalty comes before the objective, which needs its time too.
PENALTY = Stopping(patience=1 / 100, gain=2e-3, closing=0.3, settles=True)
#: Each test of a number of clusters is a whole run of annealing, so the first ones are short.
MOST_CLUSTERS = Stopping(patience=1 / 30, first=0.3)
