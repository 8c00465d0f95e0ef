"""Results as HTML: a self-contained page, and the fragments that notebooks show."""

from satclust.report.html import fragment, page

__all__ = ["fragment", "page"]
