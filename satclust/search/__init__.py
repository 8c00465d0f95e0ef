"""The plan that picks the methods, and the searches for several objectives that are built on it."""
