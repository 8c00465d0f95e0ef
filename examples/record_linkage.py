"""Match records across three catalogues, with at most one record from each in a match."""

from difflib import SequenceMatcher
from itertools import combinations

import pandas as pd

import satclust as sc

CATALOGUES = {
    "library": [
        "The Time Machine",
        "The Invisible Man",
        "Invisible Man",
        "Moby-Dick",
        "Middlemarch",
    ],
    "shop": ["Time Machine", "Invisible Man, The", "Moby Dick"],
    "archive": ["The time machine.", "The Invisible Man.", "Middle March"],
}
records = pd.DataFrame(
    [(source, title) for source, titles in CATALOGUES.items() for title in titles],
    columns=["source", "title"],
)

# A score above 0 speaks for a match, and one below against. Any matcher's log-odds will do.
titles = records.title.str.lower()
pairs = list(combinations(records.index, 2))
scores = [SequenceMatcher(None, titles[a], titles[b]).ratio() - 0.7 for a, b in pairs]

model = sc.Model(len(records), None, [sc.OnePer(records.source)])
result = model.solve(sc.MinimizeDisagreement(pairs, scores))

print(result)
records["entity"] = result.labels
records["best title"] = [records.title[result.centres[entity]] for entity in result.labels]
print(records.sort_values("entity").to_string(index=False))
