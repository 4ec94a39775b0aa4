"""The last edit to a file: give new code its imports, and drop those that the migration orphaned."""
