"""Evidence for people: conflicts, repairs, certificates and second opinions."""
