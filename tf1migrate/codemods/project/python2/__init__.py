"""Move a Python 2 program to Python 3, and keep what it meant."""
