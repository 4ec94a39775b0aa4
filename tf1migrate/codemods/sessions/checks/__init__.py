"""Refuse the programs whose lift would not be exact."""
