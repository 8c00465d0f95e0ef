"""The language that users write: constraints, logic, and arithmetic on measures."""
