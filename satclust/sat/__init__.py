"""Formulas and the solvers that decide them. Everything here sees only integers."""
