"""Session programs over the store: the code that builds goes into functions, and each run calls steps."""
