"""Pictures of clusters, conflicts and trade-offs. They need matplotlib: ``satclust[plot]``.

Each function draws on the axes `ax`, or on a new pyplot figure, and returns the axes.
"""

from satclust.plots.front import pareto_front
from satclust.plots.graph import constraint_graph
from satclust.plots.make_up import make_up
from satclust.plots.maps import regions
from satclust.plots.points import clusters, conflict, moves

__all__ = [
    "clusters",
    "conflict",
    "constraint_graph",
    "make_up",
    "moves",
    "pareto_front",
    "regions",
]
