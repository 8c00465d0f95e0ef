"""The search for costs that add up: annealing from above, and a relaxation of each from below."""
