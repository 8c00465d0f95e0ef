"""Simulated annealing on a partition, under limits that it may break on the way, at a fine."""
