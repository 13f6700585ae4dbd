"""The GPU catalog, and the matching of names to it."""
