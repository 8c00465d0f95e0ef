"""Keep a clustering valid as feedback arrives, moving as little as possible."""
