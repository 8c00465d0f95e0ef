"""The methods that improve labels or bound an objective, one to a file."""
