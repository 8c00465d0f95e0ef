"""A file for each measure: its definition, its linear form, and its change under a move."""
