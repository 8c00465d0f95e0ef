"""Match records across three catalogues, with at most one record from each in a match."""

from difflib import SequenceMatcher

import satclust as sc

CATALOGUES = {
    "library": ["The Time Machine", "The Invisible Man", "Moby-Dick", "Middlemarch"],
    "shop": ["Time Machine", "Invisible Man, The", "Moby Dick"],
    "archive": ["The time machine.", "The Invisible Man.", "Middle March"],
}
records = [(source, title) for source, titles in CATALOGUES.items() for title in titles]


def unlikeness(a, b):
    return 1 - SequenceMatcher(None, *sorted([a.lower(), b.lower()])).ratio()


distances = [[unlikeness(a, b) for _, b in records] for _, a in records]
one_each = [sc.CannotLink(*(r for r in records if r[0] == source)) for source in CATALOGUES]
model = sc.Model(
    distances, None, [sc.MaxDiameter(0.3), *one_each], metric="precomputed", ids=records
)
result = model.solve(sc.MinimizeClusters())

print(result)
for match in result.sizes:
    print(
        [title for (_, title), label in zip(records, result.labels, strict=True) if label == match]
    )
