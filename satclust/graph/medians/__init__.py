"""The p-median problem on a table of distances: good centres, and bounds."""
