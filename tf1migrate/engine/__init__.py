"""Run the stages in order, check what they made, and hand back a result."""
