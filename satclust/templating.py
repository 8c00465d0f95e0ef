"""Tables as text; and HTML templates, which escape every value so that users' text stays text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

MOST_ROWS = 500  # of any one table


def fill(template: str, **values: Any) -> str:
    """One of the templates in templates/, as HTML."""
    return _templates().get_template(template).render(values)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Headings and rows as plain text, with each column aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def fragment(shown: object) -> str:
    """A result, a conflict or a Pareto front as HTML, for a notebook or a page of your own."""
    return fill("fragment.html", kind=type(shown).__name__, shown=shown)


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # only HTML needs it

    templates = Environment(
        loader=PackageLoader("satclust"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(most_rows=MOST_ROWS)
    return templates
