"""Find files, turn bytes into Python 3 text and back, and write safely."""
