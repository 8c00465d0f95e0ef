"""Second opinions: verification, cross-checks, and formulas for other solvers."""
