"""Decide what is built once and stays, and what each run evaluates and so moves."""
