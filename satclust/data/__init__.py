"""Points, their names and their distances. Nothing here knows a constraint."""
