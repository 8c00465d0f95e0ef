"""Results as HTML: a self-contained page, and the fragments that notebooks show."""

from satclust.report.html import page
from satclust.templating import fragment

__all__ = ["fragment", "page"]
