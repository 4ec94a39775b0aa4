"""The values that every stage shares. Imports nothing else from the project."""
