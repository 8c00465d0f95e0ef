"""The linear form, its writers for CNF and for CP-SAT, and the solvers that decide CNF."""
