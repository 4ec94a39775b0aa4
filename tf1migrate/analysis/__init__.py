"""Read the program: names, imports and the symbolic graph. Changes nothing."""
