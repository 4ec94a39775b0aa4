"""Turn a settled plan into edits, in one pass over each file."""
