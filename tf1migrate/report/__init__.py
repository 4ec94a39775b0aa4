"""Show a result as text, a diff or a machine format."""
