"""The annealer. It follows any expression whose measures are compiled, through a network."""
