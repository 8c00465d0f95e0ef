"""Correlation clustering: good partitions of a signed graph, and bounds on their disagreement."""
