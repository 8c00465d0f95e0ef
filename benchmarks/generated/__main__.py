import sys

from benchmarks.generated import race

for seed in range(*map(int, sys.argv[1:])):
    print(race(seed), flush=True)
