"""Plainer TF1 for the idioms that the lift cannot take as they stand."""
