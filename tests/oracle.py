"""The definitions, applied to every labelling. This reads constraints but runs no product code."""

import itertools
import math

TOLERANCE = 1e-9


def distance(x, a, b, dims=None):
    dims = range(len(x[a])) if dims is None else dims if isinstance(dims, tuple) else [dims]
    return math.sqrt(sum((x[a][d] - x[b][d]) ** 2 for d in dims))


def together(labels, a, b):
    return labels[a] == labels[b] != -1


def clusters(labels):
    return [[row for row, own in enumerate(labels) if own == c] for c in set(labels) - {-1}]


def diameter(x, labels, dims=None, cluster=None):
    pairs = itertools.combinations(range(len(x)), 2)
    within = [(a, b) for a, b in pairs if together(labels, a, b) and cluster in (None, labels[a])]
    return max((distance(x, a, b, dims) for a, b in within), default=0.0)


def separation(x, labels, dims=None):
    pairs = itertools.combinations(range(len(x)), 2)
    across = [distance(x, a, b, dims) for a, b in pairs if -1 != labels[a] != labels[b] != -1]
    return min(across, default=math.inf)


def radius(x, labels, dims=None):
    reach = [
        [max(distance(x, a, b, dims) for b in rows) for a in rows] for rows in clusters(labels)
    ]
    return max(map(min, reach), default=0.0)


def inertia(x, labels, weights=None):
    """By the distances between pairs, which loses nothing to rounding."""
    total, weights = 0.0, weights or [1] * len(x)
    for rows in clusters(labels):
        pairs = itertools.combinations(rows, 2)
        squares = sum(weights[a] * weights[b] * math.dist(x[a], x[b]) ** 2 for a, b in pairs)
        total += squares / (sum(weights[row] for row in rows) or 1)
    return total


def margin(value):
    """The manual's tolerance, and a little for the rounding of terms that cancel."""
    return min(TOLERANCE * abs(value), max(0.25, 2e-14 * abs(value))) + 1e-13


def at_most(value, limit):
    if math.isinf(value) or math.isinf(limit) or value % 1 == limit % 1 == 0:
        return value <= limit
    return value <= limit + margin(limit)


def clearly_below(a, b):
    """Whether `a` is less than `b` by more than the tolerance can excuse."""
    if math.isinf(a) or math.isinf(b) or a % 1 == b % 1 == 0:
        return a < b
    return a < b - 3 * margin(b)


def equal(a, b):
    return not (clearly_below(a, b) or clearly_below(b, a))


def outranks(a, b):
    """Whether rank `a` is clearly better in some figure, and the same in all before it."""
    for first, second in zip(a, b, strict=True):
        if clearly_below(first, second):
            return True
        if first > second + 1e-13 + math.ulp(second):
            return False
    return False


def each_fits(c, labels, amount):
    named = [row for row, label in enumerate(labels) if label == c.cluster]
    low = -math.inf if c.at_least is None else c.at_least
    high = math.inf if c.at_most is None else c.at_most
    return all(
        (getattr(c, "or_none", False) and not held) or (at_most(low, held) and at_most(held, high))
        for held in map(amount, clusters(labels) if c.cluster is None else [named])
    )


def in_one_piece(rows, edges):
    reached = set(rows[:1])
    for _, edge in itertools.product(rows, edges):
        reached |= set(edge) if reached & set(edge) and set(edge) <= set(rows) else set()
    return reached == set(rows)


def breaks(c, x, labels):
    """How many times the labels break a constraint."""
    match type(c).__name__:
        case "Links":
            split = sum(not together(labels, a, b) for a, b in c.must)
            return split + sum(together(labels, a, b) for a, b in c.cannot)
        case "MustLink":
            holds = all(together(labels, c.points[0], p) for p in c.points)
        case "CannotLink":
            holds = not any(together(labels, *two) for two in itertools.combinations(c.points, 2))
        case "InCluster":
            holds = labels[c.point] == c.cluster
        case "NotInCluster":
            holds = labels[c.point] != c.cluster
        case "MaxDiameter":
            holds = at_most(diameter(x, labels, c.dims, c.cluster), c.limit)
        case "MaxRadius":
            holds = at_most(radius(x, labels, c.dims), c.limit)
        case "MinSeparation":
            holds = at_most(c.limit, separation(x, labels, c.dims))
        case "TwoDiameter":
            limits = enumerate([c.first, c.second])
            holds = all(at_most(diameter(x, labels, c.dims, i), limit) for i, limit in limits)
        case "ClusterSize":
            weights = c.weights or [1] * len(x)
            holds = each_fits(c, labels, lambda rows: math.fsum(weights[row] for row in rows))
        case "Quota":
            masked = c.points and isinstance(c.points[0], bool)
            marked = {row for row, yes in enumerate(c.points) if yes} if masked else set(c.points)
            holds = each_fits(c, labels, lambda rows: len(marked.intersection(rows)))
        case "Distinct":
            holds = each_fits(c, labels, lambda rows: len({c.values[r] for r in rows} - {None}))
        case "MaxMoves":
            holds = sum(-1 != a != b for a, b in zip(c.labels, labels, strict=True)) <= c.limit
        case "Connected":
            holds = all(in_one_piece(rows, c.graph.ends.tolist()) for rows in clusters(labels))
        case "OnePer":
            found = [(label, v) for label, v in zip(labels, c.values, strict=True) if label >= 0]
            holds = all(v is None or found.count((label, v)) == 1 for label, v in found)
        case "Not":
            holds = bool(breaks(c.constraint, x, labels))
        case "AllOf" | "AnyOf" | "AtLeast" | "AtMost" as kind:
            kept = [not breaks(each, x, labels) for each in c.constraints]
            count = getattr(c, "count", 0)
            verdicts = {"AllOf": all(kept), "AnyOf": any(kept), "AtLeast": sum(kept) >= count}
            holds = verdicts.get(kind, sum(kept) <= count)
        case "Implies":
            holds = not together(labels, c.a, c.b) or together(labels, c.c, c.d)
        case "NoLoners":
            holds = all(
                any(
                    b != a and labels[a] == labels[b] and distance(x, a, b) <= c.radius
                    for b in range(len(x))
                )
                for a in range(len(x))
                if labels[a] >= 0
            )
    return int(not holds)


def penalty(constraints, x, labels):
    """The soft weight broken; infinite if a hard constraint is."""
    paid = []
    for c in constraints:
        if type(c).__name__ == "Soft" and hasattr(c.weight, "__len__"):
            wrong = [not together(labels, a, b) for a, b in c.constraint.must]
            wrong += [together(labels, a, b) for a, b in c.constraint.cannot]
            paid += itertools.compress(c.weight, wrong)
        elif type(c).__name__ == "Soft":
            paid.append(c.weight * breaks(c.constraint, x, labels))
        elif breaks(c, x, labels):
            return math.inf
    return math.fsum(paid)


def disagreement(labels, pairs, scores, unlisted=0):
    listed = [(*sorted(pair), score) for pair, score in zip(pairs.tolist(), scores, strict=True)]
    others = set(itertools.combinations(range(len(labels)), 2)) - {each[:2] for each in listed}
    return math.fsum(
        max(-score if labels[a] == labels[b] else score, 0)
        for a, b, score in [*listed, *((a, b, unlisted) for a, b in others)]
        if -1 not in (labels[a], labels[b])
    )


def parts(objective):
    return getattr(objective, "objectives", [objective])


def least_clusters(objective):
    """The number of clusters that the manual says an objective needs."""
    inner = [each for part in parts(objective) for each in parts(part)]
    return 1 + any(type(each).__name__ in ("MaximizeSeparation", "MinimizeRatio") for each in inner)


def signed(objective, x, labels, constraints=()):
    sign = -1 if type(objective).__name__.startswith("Maximize") else 1
    return sign * value(objective, x, labels, constraints)


def rank(objective, x, labels, constraints=()):
    """The figures that sort better labels first."""
    if type(objective).__name__ == "Lexicographic":
        return sum((rank(each, x, labels, constraints) for each in objective.objectives), ())
    own = signed(objective, x, labels, constraints)
    if "MaximizeDiversity" not in repr(objective) or "ClusterSize" in repr(constraints):
        return (own,)
    sizes = [len(rows) for rows in clusters(labels)]
    return max(max(sizes) - min(sizes), 1), own


def value(objective, x, labels, constraints=()):
    dims = getattr(objective, "dims", None)
    weights = getattr(objective, "weights", None) or [1] * len(x)
    match type(objective).__name__:
        case "MinimizeDiameter":
            return diameter(x, labels, dims)
        case "MinimizeRadius":
            return radius(x, labels, dims)
        case "MaximizeSeparation":
            return separation(x, labels, dims)
        case "MinimizeRatio":
            gap = separation(x, labels, dims)
            return diameter(x, labels, dims) / gap if gap else math.inf
        case "MinimizeDiameterSum":
            return diameter(x, labels, dims, 0) + diameter(x, labels, dims, 1)
        case "MinimizeDiameterDifference":
            return abs(diameter(x, labels, dims, 0) - diameter(x, labels, dims, 1))
        case "MinimizeClusters" | "MaximizeClusters":
            return len(clusters(labels))
        case "MinimizeInertia":
            return inertia(x, labels, weights)
        case "MaximizePurity":
            known = [[objective.classes[row] for row in rows] for rows in clusters(labels)]
            known = [[each for each in found if each is not None] for found in known]
            commonest = sum(max(map(found.count, found), default=0) for found in known)
            return commonest / (sum(map(len, known)) or 1)
        case "MinimizeDisagreement":
            return disagreement(labels, objective.pairs, objective.scores, objective.unlisted)
        case "MinimizeCut":
            return disagreement(labels, objective.graph.ends, objective.graph.weights)
        case "MinimizeMedoidDistance":
            return sum(
                min(sum(weights[b] * distance(x, a, b, dims) for b in rows) for a in rows)
                for rows in clusters(labels)
            )
        case "MaximizeDiversity":
            pairs = itertools.combinations(range(len(x)), 2)
            return sum(distance(x, a, b, dims) for a, b in pairs if together(labels, a, b))
        case "MinimizeMoves":
            both = zip(weights, objective.labels, labels, strict=True)
            return math.fsum(weight for weight, old, new in both if -1 != old != new)
        case "MinimizeCost":
            return math.fsum(objective.costs[row][c] for row, c in enumerate(labels) if c >= 0)
        case "MinimizePenalty":
            return penalty(constraints, x, labels)
        case "WeightedSum":
            terms = zip(objective.factors, objective.objectives, strict=True)
            return math.fsum(w * signed(each, x, labels, constraints) for w, each in terms if w)
        case "Lexicographic":
            return value(objective.objectives[0], x, labels, constraints)


def count_range(n_clusters, n):
    if n_clusters is None:
        return 1, n
    return (n_clusters, n_clusters) if isinstance(n_clusters, int) else n_clusters


def least_broken(x, n_clusters, constraints, outliers=0, least=1):
    """The least penalty and all the labellings that have it; (inf, []) if none is valid."""
    low, high = count_range(n_clusters, len(x))
    scored = [
        (penalty(constraints, x, labels), labels)
        for labels in itertools.product(range(-bool(outliers), min(high, len(x))), repeat=len(x))
        if labels.count(-1) <= outliers and max(low, least) <= len(set(labels) - {-1}) <= high
    ]
    best = min((cost for cost, _ in scored), default=math.inf)
    most = best + 1e-9 + 2e-16 * best
    return best, [labels for cost, labels in scored if cost < math.inf and cost <= most]


def feasible(x, n_clusters, constraints, outliers=0, least=1):
    return bool(least_broken(x, n_clusters, constraints, outliers, least)[1])
