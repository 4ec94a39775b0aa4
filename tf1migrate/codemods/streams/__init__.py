"""Move graph code that works on one element at a time into a dataset. The queue and input rules share this."""
