"""Form 60 teams of five from a roster: quotas, a mix of faculties, and wishes."""

import numpy as np
import pandas as pd

import satclust as sc

rng = np.random.default_rng(0)
roster = pd.DataFrame(
    {
        "leader": rng.permutation(300) < 66,
        "woman": rng.random(300) < 0.3,
        "faculty": rng.choice(["arts", "law", "medicine", "science", "business"], 300),
        "grade": rng.integers(50, 101, 300),
    },
    index=[f"s{number:03}" for number in range(300)],
)
friends = {
    name: rng.choice(roster.index.drop(name), 3, replace=False) for name in roster.index[:100]
}

rules = [
    sc.ClusterSize(5, 5),
    sc.Quota(roster.leader, at_least=1),
    sc.Quota(roster.woman, at_least=2, or_none=True),
    sc.Distinct(roster.faculty, at_least=3),
    # A team's mean grade is within 5 of everyone's: its five differences add up to 25 at most.
    sc.ClusterSize(-25, 25, weights=roster.grade - roster.grade.mean()),
]
wishes = [
    sc.AnyOf([sc.MustLink(name, each) for each in listed]) for name, listed in friends.items()
]

model = sc.Model(len(roster), 60, rules + wishes, ids=roster.index)
result = model.solve()
print(result.headline)
print(roster.assign(team=result.labels).sort_values("team").head(10))

print("\nWith two leaders in each team:")
print(model.with_constraints(sc.Quota(roster.leader, at_least=2)).solve())
