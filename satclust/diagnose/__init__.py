"""Why a model is impossible, and the nearest ones that are not."""
