"""Graphs on numbered nodes: structure, cliques, colouring and local search."""
