"""Decide what stands in the place of each run, and how each iterator is read."""
