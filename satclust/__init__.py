"""Clustering under constraints: labels that obey them all, or the few that conflict."""

from lazy_loader import attach_stub

# Names load on first use, from the list in __init__.pyi, so that `satclust --help` is instant.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
__version__ = "0.3.0"
