"""What objectives compile to: the protocol that the engine sees, and a file for each kind."""
