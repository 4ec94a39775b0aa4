"""Write what stands in the place of each run."""
