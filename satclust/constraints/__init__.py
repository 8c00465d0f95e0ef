"""The protocol that every constraint follows, and the built-in ones."""
