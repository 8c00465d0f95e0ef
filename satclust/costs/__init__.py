"""The costs that Lloyd's method can lower: those with a price for each point in each cluster."""
