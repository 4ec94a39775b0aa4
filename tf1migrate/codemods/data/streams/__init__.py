"""Move graph code that works on one element at a time into a dataset, for the queue and input rules."""
